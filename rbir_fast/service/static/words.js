// Reading what is typed as words of the collection's vocabulary.

const LONGEST_PHRASE = 8;
const MOST_OFFERED = 8;
const FILLERS = new Set("a an and at in of on the with".split(" "));

const pieces = (text) => text.toLowerCase().normalize("NFC").split(/\s+/).filter(Boolean);

// A concept may have a place, as in "sky:top".
export const isKnown = (word, words) =>
  words.has(word) || words.has(word.replace(/:(top|middle|bottom)$/, ""));

export const writeWords = ({ word, not }) => [...word, ...not.map((one) => `-${one}`)].join(" ");

// The longest known phrase is one word. A leading "-" leaves a word out.
export function readWords(text, words) {
  const found = { word: new Set(), not: new Set() };
  for (const rest = pieces(text); rest.length; ) {
    const excluded = /^-./.test(rest[0]) && !words.has(rest[0]);
    if (excluded) rest[0] = rest[0].slice(1);
    const phrase = (length) => {
      const joined = rest.slice(0, length).join(" ");
      return words.has(joined) ? joined : joined.replace(/^"|[",]+$/g, "");
    };
    let length = Math.min(rest.length, LONGEST_PHRASE);
    while (length > 1 && !words.has(phrase(length))) length--;
    const word = phrase(length);
    rest.splice(0, length);
    const isFiller = FILLERS.has(word) && !words.has(word) && pieces(text).length > 1;
    if (word && !isFiller) found[excluded ? "not" : "word"].add(word);
  }
  return { word: [...found.word], not: [...found.not] };
}

// Ways to finish the end of the text, each as its `word` and the text `before` that.
export function completions(text, words) {
  if (!text.trim()) return [...words].slice(0, MOST_OFFERED).map((word) => ({ before: "", word }));
  const starts = [...text.matchAll(/(?<=^|\s)(-?)\S/g)].map((at) => at.index + at[1].length);
  const offered = new Map();
  const tests = [(word, end) => word.startsWith(end), (word, end) => word.includes(end)];
  for (const start of starts.slice(-LONGEST_PHRASE)) {
    const end = text.slice(start).toLowerCase().normalize("NFC");
    for (const test of tests) {
      for (const word of words) {
        if (offered.size === MOST_OFFERED) break;
        if (test(word, end) && !offered.has(word)) offered.set(word, text.slice(0, start));
      }
    }
  }
  return [...offered].map(([word, before]) => ({ before, word }));
}

// Known words that share most pairs of letters with an unknown one, by Dice's coefficient.
export function nearest(word, words) {
  const pairsOf = (text) => new Set([...` ${text}`].map((_, at) => ` ${text} `.slice(at, at + 2)));
  const own = pairsOf(word);
  const scored = [...words].map((other) => {
    const pairs = pairsOf(other);
    const shared = [...pairs].filter((pair) => own.has(pair)).length;
    return { other, likeness: (2 * shared) / (own.size + pairs.size) };
  });
  const near = scored.filter(({ likeness }) => likeness >= 0.4);
  return near.sort((a, b) => b.likeness - a.likeness).slice(0, 3).map(({ other }) => other);
}
