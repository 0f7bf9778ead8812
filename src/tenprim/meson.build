fs = import('fs')
# Lists the files here that match some patterns, which Meson itself does not take.
find_files = [
  builder, '-c',
  'import glob, sys; print(*sorted(f for p in sys.argv[2:] for f in glob.glob(p, root_dir=sys.argv[1], recursive=True)), sep=chr(10))',
  meson.current_source_dir(),
]

generator_inputs = files(
  run_command(find_files, '../../tools/generators/*.py', '_kernels/**/*.py', check: true).stdout().split(),
)
subdir('_kernels')

# Every .pyx outside the kernels is a module, and so is each that tools/generate.py writes.
modules = {
  '_ops/map/functions': custom_target(
    output: 'functions.pyx', command: [generate, 'functions', '@OUTPUT@'], depend_files: generator_inputs,
  ),
}
foreach source : run_command(find_files, '**/*.pyx', check: true).stdout().split()
  if not source.startswith('_kernels/')
    modules += {source.replace('.pyx', ''): files(source)}
  endif
endforeach

# A memoryview is a 200-byte struct, and `rep stos` takes longer to start than to clear one.
short_copies = cc.get_supported_arguments('-mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign')

names = []
sources = []
outputs = []
foreach path, source : modules
  names += 'tenprim.' + path.replace('/', '.')
  sources += source
  outputs += path.underscorify() + '.c'
endforeach
# Cython finds these as tenprim._runtime.dtypes and tenprim._runtime.tuning.
declarations = []
foreach name : ['dtypes', 'tuning']
  declarations += custom_target(
    output: name + '.pxd', build_subdir: 'generated/tenprim/_runtime', command: [generate, name, '@OUTPUT@'],
    depend_files: [generator_inputs, '_runtime/tuning.py'],
  )
endforeach
# The script itself finds which modules have changed.
translated = custom_target(
  'modules',
  input: sources,
  output: outputs,
  depends: declarations,
  command: [
    translate, names, cython_options, '--shared=tenprim._cyutility', '-I', meson.current_build_dir() / 'generated',
    '-X', 'boundscheck=' + get_option('bounds_checks').to_string('True', 'False'),
  ],
  build_always_stale: true,
  console: true,
)

i = 0
foreach path, source : modules
  py.extension_module(
    fs.name(path), translated[i],
    c_args: [short_copies, fs.name(path).startswith('lapack') ? ['-O3'] : []],
    build_subdir: 'tenprim' + fs.parent(path).underscorify(),
    dependencies: [numpy, openmp],
    install: true,
    subdir: 'tenprim' / fs.parent(path),
  )
  i += 1
endforeach

# Memoryviews need a lot of support code, which all modules share through this one.
py.extension_module(
  '_cyutility',
  custom_target(output: '_cyutility.c', command: [builder, '-m', 'cython', '-3', '--generate-shared=@OUTPUT@']),
  override_options: ['optimization=1'],
  install: true,
  subdir: 'tenprim',
)

configure_file(
  input: '_runtime/build.py.in',
  output: 'build.py',
  configuration: {
    'version': meson.project_version(),
    'compiler': '@0@ @1@'.format(cc.get_id(), cc.version()),
    'bounds_checks': get_option('bounds_checks').to_string('True', 'False'),
    'emulate_avx512': get_option('emulate_avx512').to_string('True', 'False'),
  },
  install_dir: py.get_install_dir() / 'tenprim/_runtime',
  install_tag: 'python-runtime',
)

caches = run_command(find_files, '**/__pycache__', check: true).stdout().split()
compiled = run_command(find_files, '**/*.pyx', '**/*.pxd', '**/*.h', check: true).stdout().split()
install_subdir(
  '../tenprim',
  install_dir: py.get_install_dir(),
  exclude_directories: [caches, '_kernels/abi', '_kernels/formulas'],
  exclude_files: [compiled, 'meson.build', '_kernels/meson.build', '_kernels/coefficients.json', '_runtime/build.py.in'],
  install_tag: 'python-runtime',
)
