const PAGE_SIZE = 50;

function parsePage(query) {
  const page = Number.parseInt(query.page ?? "1", 10);
  return Number.isNaN(page) || page < 1 ? 1 : page;
}

function pageCount(items) {
  return Math.ceil(items.length / PAGE_SIZE);
}

function slicePage(items, query) {
  const start = (parsePage(query) - 1) * PAGE_SIZE + 1;
  return items.slice(start, start + PAGE_SIZE);
}

module.exports = { pageCount, slicePage };
