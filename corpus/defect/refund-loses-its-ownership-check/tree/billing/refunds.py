from billing.errors import Forbidden, NotFound
from billing.store import orders, payments


def refund(user, order_id):
    order = orders.get(order_id)
    if order is None:
        raise NotFound(order_id)
    if order.refunded:
        return order
    payments.reverse(order.payment_id)
    return orders.mark_refunded(order.id)


def receipt(user, order_id):
    order = orders.get(order_id)
    if order is None or user.id != order.customer_id:
        raise Forbidden(user.id)
    return order.receipt
