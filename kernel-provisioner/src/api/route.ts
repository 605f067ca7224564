/** How a route is declared: its method and path, the schemas of what it takes, and its handler. */
import type { HTTPMethod } from 'find-my-way';
import type * as z from 'zod';
import { UserError } from '../util/errors';

/** A request as a route's handler gets it. */
export interface Call<Body = unknown, Query = unknown> {
  /** The values of the path's `:name` parts. */
  params: Record<string, string>;
  query: Query;
  body: Body;
  /** Settles when the client hangs up. */
  closed: Promise<void>;
}

/** A route whose handler checks the request, and gives the answer's JSON value. */
export interface Route {
  method: HTTPMethod;
  path: string;
  handle(call: Call): unknown;
}

function check<T>(schema: z.ZodType<T> | undefined, value: unknown): T {
  const result = schema?.safeParse(value);
  if (result?.error) {
    const [{ path, message }] = result.error.issues;
    // A message that ends in a full stop is one of Tether's own, and says what it is about.
    const isNamed = !path.length || message.endsWith('.');
    throw new UserError(isNamed ? message : `"${path.join('.')}": ${message}`);
  }
  return result?.data as T;
}

/** Declares a route. Its handler sees only a body and a query that have passed their schemas. */
export function route<Body = undefined, Query = undefined>(
  method: HTTPMethod,
  path: string,
  schemas: { body?: z.ZodType<Body>; query?: z.ZodType<Query> },
  handle: (call: Call<Body, Query>) => unknown
): Route {
  return {
    method,
    path,
    handle: call =>
      handle({
        ...call,
        body: check(schemas.body, call.body),
        query: check(schemas.query, { ...(call.query as object) })
      })
  };
}
