import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

export default defineConfig(
  { ignores: ['lib', '.venv', '.demo', 'test-results', 'kernel-provisioner/jupyterlab_tether'] },
  js.configs.recommended,
  ts.configs.recommended,
  { rules: { curly: 'error', eqeqeq: 'error' } },
  {
    files: ['src/**/*.{ts,tsx}', 'protocol/*.ts', 'kernel-provisioner/src/**/*.ts'],
    ignores: ['**/*.test.ts', '**/testing.ts'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } }
  }
);
