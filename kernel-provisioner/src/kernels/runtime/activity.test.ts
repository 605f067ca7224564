import { Activity } from './activity';

test('a cell between two ticks counts once, and its tasks from its start', () => {
  let done = 10;
  const activity = new Activity(() => ({ done, failed: 1, running: 2, left: 5 }));
  activity.setBusy(true);
  done = 13;
  expect(activity.tasks).toEqual({ done: 3, failed: 0, running: 2, left: 5 });
  activity.setBusy(false);
  expect([activity.tasks, activity.takeBusy(), activity.takeBusy()]).toEqual([null, true, false]);
});
