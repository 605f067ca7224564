/** What is wrong with the programs that a job runs. */
import type { Rule } from './rule';

const ACTIVATORS = '{conda|mamba|micromamba|activate|conda.sh}';
const PYTHONS = '{python|python3|jupyter}';
const IS_ABSENT = "{: No such file|': No such file|: command not found|: not found}";
const LAUNCHERS =
  '{jupyter-*|jupyterhub-singleuser|batchspawner-singleuser|dask|dask-*|spark-submit|pyspark}';

/** The rules for missing or mismatched modules, environments, packages and libraries. */
export const SOFTWARE: Rule[] = [
  {
    cause: 'gpu',
    proof: ['nvidia-smi does not list the GPUs', 'tether-gpus) exited with code'],
    hint: 'Spark finds GPUs with nvidia-smi, which gives no list there. Name a script of your own in "spark.executor.resource.gpu.discoveryScript".'
  },
  {
    cause: 'module-not-found',
    isSetup: true,
    proof: [
      '{module(s) are unknown|The following module(s) are$}',
      '(s) exist but cannot',
      'Unable to locate a modulefile',
      'could not find any of the following modules',
      'Failed to find the following module',
      '{Cannot|Unable to} load module {"|because}',
      'cannot be loaded due to',
      'Load of requirement *failed',
      'module collection*does not exist',
      "Module '*' {depends on|conflicts with}",
      '{ |^}module: {command not found|not found}'
    ],
    symptom: ['Lmod has detected the following error']
  },
  {
    cause: 'java',
    hint: 'This Java does not fit this Spark or Hadoop. Spark 4 needs Java 17 or 21, and Spark 3.5 needs 8, 11 or 17. Load one with environment.modules, or set JAVA_HOME.',
    proof: [
      'UnsupportedClassVersionError',
      'compiled by a more recent version of the Java Runtime',
      'Unsupported {major.minor|class file major} version',
      'module java.base does not {export|"opens}',
      'InaccessibleObjectException',
      'getSubject is {supported only|not supported}',
      'DirectByteBuffer.<init>(long, int) not available',
      'Could not initialize class org.apache.spark.storage.StorageUtils',
      'Unrecognized {VM option|option: --add-opens}',
      'Module jdk.incubator.vector not found'
    ]
  },
  {
    cause: 'java',
    proof: [
      'JAVA_HOME *{is not set|not set|does not exist|is not defined|is incorrectly set|invalid directory|not found}',
      '{/| |^}java: {No such file|command not found|not found|cannot execute}',
      "No such file or directory: '*java'",
      'Cannot run program "*java"',
      'Unable to {locate a Java Runtime|find a Java|load libjvm}',
      '{No Java runtime present|Invalid maximum heap size|Invalid initial heap size}'
    ],
    symptom: [
      'Java gateway process exited',
      'Failed to start java process',
      'Could not create the Java Virtual Machine',
      'Error occurred during initialization of VM'
    ]
  },
  {
    cause: 'bad-archive',
    proof: [
      '{not in gzip format|not a gzip|not a zip file|does not look like a tar archive}',
      '{gzip|tar|unzip}: *{unexpected end of file|Unexpected EOF|invalid compressed data|crc error}',
      '{zip END header not found|error in opening zip file|invalid LOC header}',
      '{ZipException|BadZipFile|BadGzipFile|tarfile.ReadError|CondaPackError|VenvPackError}',
      '{Unexpected end of ZLIB input stream|End-of-central-directory signature not found}',
      'Compressed file ended before',
      '{Truncated TAR archive|Error untarring file|Invalid or corrupt jarfile}',
      'changed on src filesystem',
      'Mkdirs failed to create *{.zip|.tar|.tgz|.jar}',
      'would create {file|entry} outside of',
      'Files managed by conda were found to have been deleted',
      '{FileNotFoundException|No such file or directory}*{.tar.gz|.zip#|.tgz#}',
      'tar: *Cannot open: No such file'
    ],
    symptom: [
      '{Failed to download resource|Download and unpack failed|Localization failed}',
      'tar: Error is not recoverable',
      'exitCode: -1000'
    ]
  },
  {
    cause: 'env-not-found',
    isSetup: true,
    proof: [
      '{EnvironmentNameNotFound|EnvironmentLocationNotFound|DirectoryNotACondaEnvironment}',
      '{Could not find|Not a} conda environment',
      'could not find environment',
      "properly configured to use 'conda {activate|deactivate}'",
      "Run 'conda init' before",
      'libmamba *{prefix does not exist|Shell not initialized|No prefix found}',
      ACTIVATORS + IS_ABSENT
    ]
  },
  {
    cause: 'env-not-found',
    proof: [
      PYTHONS + IS_ABSENT,
      'python3.*: {No such file|command not found|not found}',
      'env: *python*No such file',
      'bad interpreter',
      'Cannot run program "*python*error=2',
      "No such file or directory: '*bin/python",
      'must provide a path to a Python environment',
      'Could not find platform {independent|dependent} libraries',
      "No module named {'|}encodings",
      'failed to get the Python codec'
    ],
    symptom: [LAUNCHERS + IS_ABSENT]
  },
  {
    cause: 'native-library',
    proof: [
      '{cannot open shared object file|error while loading shared libraries}',
      'version *{GLIBC|CXXABI|OPENSSL|GOMP_|ZLIB_}*not found',
      '{undefined symbol|symbol lookup error|UnsatisfiedLinkError}',
      '{wrong ELF class|invalid ELF header|failed to map segment from shared object}',
      'cannot load any more object with static TLS',
      'MKL FATAL ERROR',
      'OMP: Error #15',
      'Unable to load libhdfs',
      'native *library not available',
      'Failed to load/initialize native',
      '{Illegal instruction|Exec format error}',
      'CUDA driver version is insufficient'
    ]
  },
  {
    cause: 'version-mismatch',
    proof: [
      '{Python in worker has different version|PYTHON_VERSION_MISMATCH}',
      '{local class incompatible|NoSuchMethodError|NoSuchFieldError}',
      '{AbstractMethodError|IncompatibleClassChangeError|Incompatible Jackson version}',
      'Incompatible versions of client and server',
      'PythonUtils.*does not exist in the JVM',
      'Py4JException: Constructor *does not exist',
      'Scheduler and Client have different environments',
      'may indicate binary incompatibility',
      'compiled {using NumPy|against API version}',
      '{unsupported pickle protocol|bad magic number in|SRE module mismatch|unknown opcode}',
      'TypeError: code() {argument|takes|expected}',
      'TypeError: code expected at',
      "Can't get attribute *cloudpickle",
      'must be installed; however, your version was',
      '{add_worker|heartbeat_worker|add_client|update_graph|register_}*{unexpected keyword|required keyword|required positional}',
      'requires version *or newer of',
      'Server IPC version *cannot communicate',
      '{VersionConflict|Python version mismatch}'
    ],
    suspicion: ['Mismatched versions found'],
    symptom: ['ImportError: cannot import name']
  },
  {
    cause: 'missing-package',
    proof: [
      'dependencies may not be installed',
      'No module named',
      '{PackageNotFoundError|PackagesNotFoundError|DistributionNotFound|PACKAGE_NOT_INSTALLED}',
      'must be installed; however, it was not found',
      'Missing optional dependency',
      'Unable to find a usable engine',
      'ImportError*{not installed|install |is required|requires}',
      'there is no package called',
      'Jupyter command *not found'
    ]
  },
  {
    cause: 'class-not-found',
    proof: [
      'Could not find or load main class',
      '{ClassNotFoundException|NoClassDefFoundError|DATA_SOURCE_NOT_FOUND}',
      'Error: Failed to load class',
      'Failed to find {data source|the data source|Spark jars directory|Spark assembly}',
      'No FileSystem for scheme',
      "'JavaPackage' object is not callable",
      'No suitable driver',
      'unresolved dependency: *not found'
    ]
  }
];
