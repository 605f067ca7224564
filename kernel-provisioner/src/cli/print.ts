/** Prints a value as indented JSON. */
export function printJson(value: unknown): void {
  console.log(JSON.stringify(value, null, 2));
}

/**
 * Prints aligned columns under the first row. A control character in a cell is shown as an escape.
 */
export function printTable(rows: string[][]): void {
  const cells = rows.map(row =>
    row.map(cell => cell.replace(/\p{Cc}/gu, control => JSON.stringify(control).slice(1, -1)))
  );
  const widths = cells[0].map((_, column) => Math.max(...cells.map(row => row[column].length)));
  for (const row of cells) {
    console.log(
      row
        .map((cell, column) => cell.padEnd(widths[column]))
        .join('  ')
        .trimEnd()
    );
  }
}
