import * as React from 'react';

/** The state of a request that `useAnswer` makes. */
export interface Answer<T> {
  /** The last that came, even after an error. */
  value?: T;
  error?: string;
  /** It answers an earlier question. */
  isStale: boolean;
}

/**
 * A hook that calls `ask` once `question` has been the same for `pauseMs`, and again every
 * `againMs` while the page is in sight.
 */
export function useAnswer<T>(
  question: string | null,
  ask: () => Promise<T>,
  pauseMs: number,
  againMs?: number
): Answer<T> {
  const [answer, setAnswer] = React.useState<{ question?: string; value?: T; error?: string }>({});
  React.useEffect(() => {
    if (question === null) {
      return undefined;
    }
    let isCurrent = true;
    const look = () =>
      void ask().then(
        value => isCurrent && setAnswer({ question, value }),
        (error: Error) =>
          isCurrent && setAnswer(({ value }) => ({ question, value, error: error.message }))
      );
    const first = setTimeout(look, pauseMs);
    const later = againMs && setInterval(() => document.hidden || look(), againMs);
    return () => {
      isCurrent = false;
      clearTimeout(first);
      clearInterval(later);
    };
  }, [question]);
  return { ...answer, isStale: answer.question !== question };
}
