/**
 * Makes the SVG of a launcher tile: a white glyph on a coloured square, which reads in both
 * themes.
 */
export function tileIcon(colour: string, glyph: string): string {
  return (
    '<svg xmlns="http://www.w3.org/2000/svg" width="64" height="64" viewBox="0 0 64 64">' +
    `<rect x="4" y="4" width="56" height="56" rx="12" fill="${colour}"/>` +
    '<g fill="none" stroke="#fff" stroke-width="4" stroke-linecap="round" stroke-linejoin="round">' +
    `${glyph}</g></svg>\n`
  );
}
