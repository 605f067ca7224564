export default {
  roots: ['src', 'protocol', 'kernel-provisioner/src'],
  modulePathIgnorePatterns: ['labextension'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2022' } }] }
};
