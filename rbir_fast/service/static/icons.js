// Stroked paths on a grid of 24.

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const frame = (x, y, width, height) =>
  `M${x + 2} ${y}h${width - 4}q2 0 2 2v${height - 4}q0 2-2 2h${4 - width}q-2 0-2-2v${4 - height}q0-2 2-2`;
const CORNERS = "M4 8V6q0-2 2-2h2M16 4h2q2 0 2 2v2M20 16v2q0 2-2 2h-2M8 20H6q-2 0-2-2v-2";

export const ICONS = {
  back: "M20 12H4M11 5l-7 7 7 7",
  box: CORNERS,
  calendar: `${frame(4, 5, 16, 15)}M4 10h16M8 3v4M16 3v4`,
  camera: `M5 7h2.5L9 4.5h6L16.5 7H19q2 0 2 2v8q0 2-2 2H5q-2 0-2-2V9q0-2 2-2${circle(12, 12.8, 3.2)}`,
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6L6 18",
  colours: "M12 3.5c3 3.5 6 6.7 6 10.5a6 6 0 0 1-12 0c0-3.8 3-7 6-10.5z",
  copies: `${frame(8, 8, 13, 12)}M16 5q0-1-2-1H5Q3 4 3 6v8q0 2 2 2`,
  download: "M12 4v11M7 10.5l5 5 5-5M5 20h14",
  filters: `M4 7h8M17 7h3M4 17h3M12 17h8${circle(14.5, 7, 2.5)}${circle(9.5, 17, 2.5)}`,
  folder: "M3 7q0-2 2-2h4l2 2.5h8q2 0 2 2V17q0 2-2 2H5q-2 0-2-2z",
  info: `${circle(12, 12, 9)}M12 11v5.5M12 7.7v.1`,
  less: `${circle(12, 12, 9)}M8 12h8`,
  more: `${circle(12, 12, 9)}M8 12h8M12 8v8`,
  next: "M9 5l7 7-7 7",
  picture: `${frame(3, 4, 18, 16)}M3 16l5-5 5 5 3-3 5 5${circle(15.5, 8.5, 1)}`,
  previous: "M15 5l-7 7 7 7",
  regions: `${frame(3, 4, 18, 16)}M3 13c5-5 8 3 18-3M11 12c2 3-1 5 1 8`,
  retry: "M19.5 12a7.5 7.5 0 1 1-2.5-5.6L19.5 9M19.5 4v5h-5",
  search: `${circle(10.5, 10.5, 6.5)}M15.5 15.5L20 20`,
  similar: `${CORNERS}${circle(11.5, 11.5, 3)}M13.8 13.8L16 16`,
  star: "M12 4l2.4 5.2 5.6.7-4.2 3.8 1.1 5.6-4.9-2.8-4.9 2.8 1.1-5.6L4 9.9l5.6-.7z",
  tag: "M4 5q0-1 1-1h7l8.5 8.5-8 8L4 12zM8.5 8.5v.1",
  theme: "M20 14.5A8.5 8.5 0 1 1 9.5 4 7 7 0 0 0 20 14.5z",
  warning: "M12 4l9.5 16h-19zM12 10v4.5M12 17.2v.1",
};
