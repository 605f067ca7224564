import { matchCells, type Execution } from './executions';

const cell = (id: string, source: string) => ({ id, source });
const ran = (id: string, cellId: string, code: string) => ({ id, cellId, code }) as Execution;

test.each([
  ['by its id, the latest run', true, [cell('a', 'x')], ['1 a', '2 a'], ['2 a'], []],
  ['never by code where ids last', true, [cell('a', 'x')], ['1 b'], [], ['1']],
  ['by code where they do not', false, [cell('a', 'x')], ['1 b', '2 c'], ['2 a'], []],
  [
    'like cells in order',
    false,
    [cell('a', 'x'), cell('b', 'x')],
    ['1 c', '2 d'],
    ['1 a', '2 b'],
    []
  ],
  ['not one of two like cells', false, [cell('a', 'x'), cell('b', 'x')], ['1 c'], [], ['1']]
])('a cell gets %s', (_, hasIds, cells, runs, pairs, rest) => {
  const executions = runs.map(each => ran(each[0], each[2], 'x'));
  const { matched, homeless } = matchCells(cells, executions, hasIds);
  expect([...matched].map(([execution, { id }]) => `${execution.id} ${id}`)).toEqual(pairs);
  expect(homeless.map(({ id }) => id)).toEqual(rest);
});
