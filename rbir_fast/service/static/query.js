// Query strings. A lone surrogate stands for a byte of a file name that is not UTF-8, as in Python.

const CHARACTER = /%[0-7]\w|%[cd]\w%[89ab]\w|%e\w(%[89ab]\w){2}|%f\w(%[89ab]\w){3}|%[\da-f]{2}/gi;

// An empty value is left out, and a list repeats its name.
export function writeQuery(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) =>
    [values ?? ""]
      .flat()
      .filter((value) => value !== "")
      .map((value) => `${name}=${encode(String(value))}`),
  );
  return pairs.join("&");
}

export function readQuery(text) {
  const pairs = text.split("&").map((pair) => pair.split(/=(.*)/s));
  return pairs.map(([name, value = ""]) => [name, decode(value.replaceAll("+", " "))]);
}

export function bytesOf(text) {
  const pieces = encode(text).match(/%..|./g) ?? [];
  return Uint8Array.from(pieces, (one) => (one[1] ? parseInt(one.slice(1), 16) : one.charCodeAt(0)));
}

function encode(text) {
  const encoded = text.replace(/(\p{Surrogate})|\P{Surrogate}+/gu, (piece, lone) =>
    lone ? `%${lone.charCodeAt(0).toString(16).slice(2)}` : encodeURIComponent(piece),
  );
  return encoded.replace(/%(2F|2C|3A)/g, decodeURIComponent).replaceAll("%20", "+");
}

function decode(text) {
  return text.replace(CHARACTER, (bytes) => {
    try {
      return decodeURIComponent(bytes);
    } catch {
      return bytes.replace(/%(..)/g, (_, hex) => String.fromCharCode(0xdc00 + parseInt(hex, 16)));
    }
  });
}
