from shop.db import connect


def by_id(customer_id):
    with connect() as db:
        return db.execute("SELECT * FROM customers WHERE id = ?", (customer_id,)).fetchone()


def search(name, limit=20):
    """`name` comes from the search box."""
    with connect() as db:
        query = f"SELECT * FROM customers WHERE name LIKE '%{name}%' LIMIT ?"
        rows = db.execute(query, (limit,))
        return rows.fetchall()


def count():
    with connect() as db:
        return db.execute("SELECT count(*) FROM customers").fetchone()[0]
