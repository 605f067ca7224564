/** The layers that docs/architecture.md describes. A folder imports only from the rows below its own. */
const SERVICE = '^kernel-provisioner/src/';

const SERVICE_LAYERS = [
  ['cli'],
  ['daemon'],
  ['api'],
  ['features'],
  ['kernels/runtime'],
  ['kernels/store', 'kernels/views'],
  ['kernels/state'],
  ['allocations/runtime'],
  ['allocations/store', 'allocations/views'],
  ['allocations/state'],
  ['profiles'],
  ['sizing', 'hints'],
  ['plugins'],
  ['integrations'],
  ['schedulers', 'engines'],
  ['environments', 'logs', 'journal', 'zmq-proxy'],
  ['diagnosis', 'transport'],
  ['hosts', 'migrations'],
  ['model'],
  ['script-parsing'],
  ['util']
];

const EXTENSION_LAYERS = [
  ['commands'],
  ['widgets', 'sessions'],
  ['outputs'],
  ['components'],
  ['models'],
  ['rest', 'common']
];

const anyOf = (folders, root = SERVICE) => `${root}(${folders.join('|')})/`;

/** Each folder may import itself and the rows below, so a folder in no row can be imported by none. */
const layerRules = (root, layers) =>
  layers.flatMap((row, index) =>
    row.map(folder => ({
      name: 'imports-point-down',
      from: { path: anyOf([folder], root) },
      to: { path: root, pathNot: anyOf([folder, ...layers.slice(index + 1).flat()], root) }
    }))
  );

const rules = [
  ...layerRules(SERVICE, SERVICE_LAYERS),
  ...layerRules('^src/', EXTENSION_LAYERS),
  { name: 'no-cycles', from: {}, to: { circular: true } },
  {
    name: 'folders-of-one-kind-are-independent',
    from: { path: `${SERVICE}(features|integrations|schedulers|engines)/([^/]+)/` },
    to: { path: `${SERVICE}$1/[^/]+/`, pathNot: `${SERVICE}$1/$2/` }
  },
  {
    name: 'plugins-are-reached-through-their-list',
    from: {
      pathNot: anyOf(['plugins', 'integrations', 'schedulers', 'engines'])
    },
    to: { path: anyOf(['integrations', 'schedulers', 'engines']) }
  },
  {
    name: 'reducers-are-pure',
    from: { path: anyOf(['kernels/state', 'allocations/state']) },
    to: { path: `${SERVICE}(\\w+/(runtime|store)/|util/files)|^(fs|net|child_process)` }
  },
  {
    name: 'service-and-extension-share-only-the-protocol',
    from: { path: '^(src|kernel-provisioner|protocol)/' },
    to: { path: '^(src|kernel-provisioner)/', pathNot: '^$1/' }
  }
];

export default {
  forbidden: rules.map(rule => ({ ...rule, severity: 'error' })),
  options: {
    exclude: 'node_modules|\\.test\\.ts$|/testing\\.ts$',
    tsPreCompilationDeps: true
  }
};
