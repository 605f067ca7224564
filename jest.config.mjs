export default {
  roots: ['src', 'kernel-provisioner/src'],
  modulePathIgnorePatterns: ['labextension'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2022' } }] }
};
