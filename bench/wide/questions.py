"""Everyday questions about the purchases, each as it is typed for `fastmr run` and in SQL."""

from typing import NamedTuple


class Question(NamedTuple):
    flags: str
    sql: str
    output: str = "out.tsv"


QUESTIONS = {
    "text_min": Question(
        "--by 'int(id)' --agg 'min(note)'", "SELECT id, min(note) FROM $in GROUP BY id ORDER BY id"
    ),
    "first_and_last": Question(
        "--by customer --agg 'min(time.time()), max(time.time())'",
        "SELECT customer, min(time::TIMESTAMP), max(time::TIMESTAMP) FROM $in"
        " GROUP BY customer ORDER BY customer",
    ),
    "totals": Question(
        "--agg 'count(), sum(price * quantity), max(price)'",
        "SELECT count(*), sum(price * quantity), max(price) FROM $in",
    ),
    "distinct_total": Question(
        "--agg 'count_distinct(customer)'", "SELECT count(DISTINCT customer) FROM $in"
    ),
    "by_weekday": Question(
        """--by 'time.strftime("%Y-%m")' --by 'time.weekday()' --agg 'mean(price)'""",
        "SELECT strftime(time::TIMESTAMP, '%Y-%m'), isodow(time::TIMESTAMP) - 1, avg(price)"
        " FROM $in GROUP BY ALL ORDER BY ALL",
    ),
    "percentile": Question(
        "--by product --agg 'quantile(price, 0.9)'",
        "SELECT product, quantile_cont(price, 0.9) FROM $in GROUP BY product ORDER BY product",
    ),
    "best_customers": Question(
        "--by customer --agg 'sum(quantity)' --top 100",
        "SELECT customer, sum(quantity) AS n FROM $in GROUP BY customer"
        " ORDER BY n DESC, customer LIMIT 100",
    ),
    "small_ratios": Question(
        "--select id --select 'share=price / quantity / 1e9'",
        "SELECT id, price / quantity / 1e9 FROM $in",
    ),
    "slugs": Question(
        """--select id --select 'slug=product.upper().replace(" ", "-") + "/" + note'""",
        "SELECT id, replace(upper(product), ' ', '-') || '/' || note FROM $in",
    ),
    "rare_rows": Question(
        """--where 'quantity in (7, 13, 21) and product.startswith("a")' --select id,product""",
        "SELECT id, product FROM $in WHERE quantity IN (7, 13, 21) AND starts_with(product, 'a')",
    ),
    "sort_by_text": Question(
        "--select customer,time,note --order-by 'customer, str(time), note'",
        "SELECT customer, time, note FROM $in ORDER BY ALL",
    ),
    "to_json": Question(
        "--select customer,city,product --select 'price=float(price)' --select note",
        "SELECT customer, city, product, price, note FROM $in",
        "out.jsonl",
    ),
}
