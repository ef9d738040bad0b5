export function renderComment(comment) {
  const item = document.createElement("li");
  const author = document.createElement("b");
  author.textContent = comment.author;

  const body = document.createElement("p");
  body.innerHTML = comment.text.replaceAll("\n", "<br>");

  item.append(author, body);
  return item;
}

export function renderAll(list, comments) {
  list.replaceChildren(...comments.map(renderComment));
}
