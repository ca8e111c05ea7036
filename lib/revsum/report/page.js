const [search, order, changed, count] = ["search", "order", "changed", "count"].map((id) => document.getElementById(id));
const cards = [...document.querySelectorAll("article")].map((element, place) => ({
  element,
  place,
  name: element.querySelector("h2").textContent,
  text: element.textContent.toLowerCase(),
  ...element.dataset,
}));
const orders = {
  alerts: (a, b) => a.place - b.place,
  lowest: (a, b) => (a.rating || 9) - (b.rating || 9),
  highest: (a, b) => b.rating - a.rating,
  reviews: (a, b) => b.reviews - a.reviews,
  name: (a, b) => a.name.localeCompare(b.name),
};

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const card of cards) {
    card.element.hidden = (changed.checked && card.changed === "0") || !words.every((word) => card.text.includes(word));
  }
  count.value = `${cards.filter((card) => !card.element.hidden).length.toLocaleString("en")} shown`;
}

search.addEventListener("input", filter);
changed.addEventListener("change", filter);
order.addEventListener("change", () => {
  const list = document.querySelector("main");
  for (const card of cards.sort(orders[order.value])) list.append(card.element);
});
filter();
