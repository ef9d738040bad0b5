def one(db, order_id):
    return db.execute("SELECT * FROM orders WHERE id = ?", (order_id,)).fetchone()


def several(db, order_ids):
    order_ids = list(order_ids)
    if not order_ids:
        return []
    marks = ", ".join("?" * len(order_ids))
    return db.execute(f"SELECT * FROM orders WHERE id IN ({marks})", order_ids).fetchall()
