if get_option('kernels_from') != ''
  built = run_command(find_files, get_option('kernels_from') / '*.so', check: true).stdout().strip().split('\n')
  py.install_sources(built, subdir: 'tenprim/_kernels', install_tag: 'runtime')
  subdir_done()
endif

instruction_sets = {'baseline': ['-DTP_VECTOR_BYTES=16']}
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mfma', '-mf16c', '-mbmi', '-mbmi2', '-mtune=haswell']
  avx512 = ['-mavx512f', '-mavx512vl', '-mavx512bw', '-mavx512dq', '-mtune=icelake-server', '-mprefer-vector-width=512']
  instruction_sets += {
    'avx2': [avx2, '-DTP_VECTOR_BYTES=32'],
    'avx512': [avx2, get_option('emulate_avx512') ? [] : avx512, '-DTP_VECTOR_BYTES=64'],
  }
endif

# A precompiled header would save little, and makes GCC forget the next three sets of flags.
# GCC for x86 leaves independent chains of arithmetic one after another unless it is asked.
interleave = gcc ? ['-fschedule-insns', '-fsched-pressure'] : []
# Nor does it unroll a whole 4 x 4 factorisation.
unroll = gcc ? ['--param=max-completely-peeled-insns=800', '--param=max-completely-peel-times=8'] : []

# And it would load a chain's operands ahead of the branches that choose a step, and run out of registers.
unhoisted = gcc ? ['-fno-code-hoisting'] : []

# Kernels count on their helpers being inlined, so that constant arguments fold away. With a
# sanitizer's checks in them too, that would take an hour to compile.
sanitized = get_option('b_sanitize') != 'none'
inline = ['-DTP_COMMON=', sanitized ? [] : '-DCYTHON_INLINE=inline __attribute__((always_inline))']
# Few x86 processors lack AVX2, so their baseline is lean: it has no unrolled variants, and only the
# common kernels (see inlining.pxd) have every helper inlined. Clang's `flatten` goes one call deep.
lean_set = gcc and 'avx2' in instruction_sets and not sanitized ? 'baseline' : ''
lean = ['-DTP_COMMON=__attribute__((flatten))', '-Wno-attributes']  # Cython puts the type in casts too
# At -O3, GCC would specialise the rare kernels of these modules too.
leaner = ['products', 'folds', 'windows', 'math', 'bools']

coefficients = custom_target(
  output: 'coefficients.pxd',
  command: [generate, 'coefficients', '@OUTPUT@'],
  depend_files: [generator_inputs, 'coefficients.json'],
)
chain_actions = custom_target(
  output: 'chain_actions.pxd', command: [generate, 'chain_actions', '@OUTPUT@'], depend_files: generator_inputs,
)
# Those that take longest to compile come first, so that no core is left with one at the end.
kernel_sources = {}
foreach name : ['products', 'folds', 'windows', 'math', 'indexing', 'arithmetic', 'logic', 'activations', 'casts']
  kernel_sources += {
    name: custom_target(
      output: name + '.pyx', command: [generate, name, '@OUTPUT@'], depend_files: generator_inputs,
    ),
  }
endforeach
foreach source : run_command(find_files, '_kernels/*.pyx', check: true).stdout().split()
  kernel_sources += {fs.stem(source): files(fs.name(source))}
endforeach

names = []
sources = []
outputs = []
foreach name, source : kernel_sources
  names += 'tenprim._kernels.@0@_loops'.format(name)
  sources += source
  outputs += name + '.c'
endforeach
translated = custom_target(
  'kernels',
  input: sources,
  output: outputs,
  depends: [coefficients, chain_actions],
  command: [translate, names, cython_options, '-I', '@OUTDIR@', '-X', 'boundscheck=False'],
  build_always_stale: true,
  console: true,
)

i = 0
foreach name, source : kernel_sources
  foreach isa, flags : instruction_sets
    py.extension_module(
      '@0@_@1@'.format(name, isa),
      translated[i],
      c_args: [
        flags,
        name == 'factor' and isa != lean_set ? unroll : [],
        name == 'chains' ? unhoisted : [],
        name in ['math', 'activations', 'folds'] and isa != 'baseline' ? interleave : [],
        '-DPyInit_@0@_loops=PyInit_@0@_@1@'.format(name, isa),
        isa == lean_set and name not in ['indexing', 'chains'] ? lean : inline,  # lean, those are much slower
        isa == lean_set and name in leaner ? ['-O2', '-fpeel-loops', '-fvect-cost-model=dynamic'] : [],
      ],
      override_options: ['optimization=' + (sanitized ? '1' : '3')],
      include_directories: '.',
      install: true,
      subdir: 'tenprim/_kernels',
    )
  endforeach
  i += 1
endforeach
