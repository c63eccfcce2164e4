// Justified rows. A row depends only on the pictures before it, so none moves as more arrive.

const [NARROWEST, WIDEST] = [0.55, 2.4];

export const ratioOf = ([width, height]) => (width && height ? width / height : 1);

// Returns rows of { top, height, first, tiles }, with tiles of { left, width }. Until the list is
// `done`, a row that is not full is held back.
export function justify(items, width, done) {
  const [target, gap] = width < 600 ? [width / 3.3, 2] : [Math.min(230, 130 + width / 14), 5];
  const rows = [];
  let [ratios, sum, top, first] = [[], 0, 0, 0];
  const heightOf = (count, total) => (width - gap * (count - 1)) / total;

  function endRow(height) {
    let left = 0;
    const tiles = ratios.map((ratio) => {
      const [start, end] = [Math.round(left), Math.round(left + ratio * height)];
      left += ratio * height + gap;
      return { left: start, width: end - start };
    });
    rows.push({ top, height: Math.round(height), first, tiles });
    [top, first] = [top + Math.round(height) + gap, first + tiles.length];
    [ratios, sum] = [[], 0];
  }

  for (const { size } of items) {
    const ratio = Math.min(Math.max(ratioOf(size), NARROWEST), WIDEST);
    const [before, after] = [heightOf(ratios.length, sum), heightOf(ratios.length + 1, sum + ratio)];
    if (ratios.length && before * after < target * target) endRow(before);
    ratios.push(ratio);
    sum += ratio;
  }
  if (done && ratios.length) {
    const full = heightOf(ratios.length, sum);
    endRow(full < 1.2 * target ? full : target);
  }
  return rows;
}

// Returns the place of the last row that passes a test, which those before it pass too; or 0.
export function lastRow(rows, passes) {
  let [low, high] = [0, rows.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (passes(rows[middle])) low = middle;
    else high = middle;
  }
  return low;
}
