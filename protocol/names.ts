/** The two plug-ins that always exist, and that both the service and the extension treat apart. */

/** The scheduler that needs no cluster. It serves the built-in profiles, and hosts that have no other. */
export const LOCAL_SCHEDULER = 'local';

/** The engine of a profile that names none: a plain Python kernel, with no workers. */
export const DEFAULT_ENGINE = 'none';
