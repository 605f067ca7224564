/** The command that runs this Tether's CLI. */
export const OWN_COMMAND = [process.execPath, process.argv[1]];
