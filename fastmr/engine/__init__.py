"""Map and reduce tasks, the storage between them, and what runs them."""
