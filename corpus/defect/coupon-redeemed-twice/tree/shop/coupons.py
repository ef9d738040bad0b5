from shop.db import connect


class Used(Exception):
    pass


def redeem(code):
    """Called by several web workers at once. Each statement commits by itself."""
    with connect(autocommit=True) as db:
        row = db.execute("SELECT used FROM coupons WHERE code = %s", (code,)).fetchone()
        if row is None or row.used:
            raise Used(f"{code} is unknown or was already used")
        db.execute("UPDATE coupons SET used = true WHERE code = %s", (code,))


def issue(code):
    with connect(autocommit=True) as db:
        db.execute("INSERT INTO coupons (code, used) VALUES (%s, false)", (code,))
