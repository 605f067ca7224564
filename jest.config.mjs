export default {
  roots: ['src', 'kernel-provisioner/src'],
  modulePathIgnorePatterns: ['labextension'],
  transform: { '\\.[jt]s$': ['@swc/jest', { jsc: { target: 'es2022' } }] },
  // execa and its helpers come only as ES modules.
  transformIgnorePatterns: ['node_modules/(zod|yaml|fast-check|ws|@lumino|@jupyterlab)/']
};
