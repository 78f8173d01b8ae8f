// Finding nodes by their words, whatever the case or the diacritics.

const fold = (text) =>
  text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().replace(/[đð]/g, "d");

// Those that have every word. A name that is the words, or holds them, comes first.
function search(typed) {
  const words = fold(typed).split(/\s+/).filter(Boolean);
  const phrase = words.join(" ");
  const found = byImportance.filter((node) => {
    const { label, text, detail, trail, source, author, key, id } = node;
    node.folded ??= fold([label, text, detail, trail, source, author, key].join("\n"));
    return id === phrase || words.every((word) => node.folded.includes(word));
  });
  const nearness = ({ folded }) => {
    const name = folded.slice(0, folded.indexOf("\n"));
    return (name === phrase) + name.includes(phrase) + folded.includes(phrase);
  };
  return found.sort((a, b) => nearness(b) - nearness(a));
}
