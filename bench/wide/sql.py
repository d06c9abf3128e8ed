"""The queries that DuckDB and ClickHouse spell alike. `$in` and `$other` are the inputs."""

from bench.wide.tables import SUMMED

JOINED = "$in AS a JOIN $other AS b USING (customer)"
QUERIES = {
    "few_keys": """
        SELECT city, sum(price), avg(quantity), count(*) FROM $in GROUP BY city ORDER BY city""",
    "many_keys": """
        SELECT customer, sum(price), count(*) FROM $in GROUP BY customer ORDER BY customer""",
    "count_distinct": "SELECT city, count(DISTINCT customer) FROM $in GROUP BY city ORDER BY city",
    "wide_csv": f"""
        SELECT q7, {", ".join(f"sum({q})" for q in SUMMED)} FROM $in GROUP BY q7 ORDER BY q7""",
    "filter": """
        SELECT id, customer, product, time, price * quantity AS total FROM $in
        WHERE quantity > 30""",
    "sort": "SELECT * FROM $in ORDER BY price DESC, id",
    "top_100": "SELECT * FROM $in ORDER BY price DESC, id LIMIT 100",
    "copy": "SELECT * FROM $in",
    "lookup": f"SELECT segment, sum(price) FROM {JOINED} GROUP BY segment ORDER BY segment",
    "join": f"SELECT id, product, segment, email FROM {JOINED}",
    "grep": "SELECT line FROM $in WHERE line LIKE '%ERROR%'",
}


def counting(key: str, source: str = "$in", top: bool = False) -> str:
    order = "n DESC, k LIMIT 100" if top else "k"
    keys = f"SELECT {key} AS k FROM {source}"
    return f"SELECT k, count(*) AS n FROM ({keys}) GROUP BY k ORDER BY {order}"
