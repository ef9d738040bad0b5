function subtotal(items) {
  return items.reduce((sum, item) => sum + item.price * item.count, 0);
}

function total(items, customer) {
  const average = subtotal(items) / items.length;
  const shipping = average > 50 ? 0 : 4.9;
  let due = subtotal(items);
  // discountPercent is a whole number from 0 to 100.
  due -= due * customer.discountPercent;
  return due + shipping;
}

function describe(items, customer) {
  return `${items.length} items, ${total(items, customer).toFixed(2)} EUR`;
}

module.exports = { describe, total };
