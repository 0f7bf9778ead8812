instruction_sets = {'baseline': ['-DTP_VECTOR_BYTES=16']}
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mfma', '-mf16c', '-mbmi', '-mbmi2', '-mtune=haswell']
  avx512 = ['-mavx512f', '-mavx512vl', '-mavx512bw', '-mavx512dq', '-mtune=icelake-server', '-mprefer-vector-width=512']
  instruction_sets += {
    'avx2': [avx2, '-DTP_VECTOR_BYTES=32'],
    'avx512': [avx2, get_option('emulate_avx512') ? [] : avx512, '-DTP_VECTOR_BYTES=64'],
  }
endif

# GCC for x86 leaves independent chains of arithmetic one after another unless it is asked.
interleave = cc.get_id() == 'gcc' ? ['-fschedule-insns', '-fsched-pressure'] : []
# Nor does it unroll a whole 4 x 4 factorisation.
unroll = cc.get_id() == 'gcc' ? ['--param=max-completely-peeled-insns=800', '--param=max-completely-peel-times=8'] : []

# Kernels count on their helpers being inlined, so that constant arguments fold away. With a
# sanitizer's checks in them too, that would take an hour to compile.
sanitized = get_option('b_sanitize') != 'none'
inline = sanitized ? [] : ['-DCYTHON_INLINE=inline __attribute__((always_inline))']

coefficients = custom_target(
  output: 'coefficients.pxd',
  command: [generate, 'coefficients', '@OUTPUT@'],
  depend_files: [generator_inputs, 'coefficients.json'],
)
kernel_sources = {}
foreach source : run_command(find_files, '_kernels/*.pyx', check: true).stdout().split()
  kernel_sources += {fs.stem(source): files(fs.name(source))}
endforeach
foreach name : ['arithmetic', 'logic', 'math', 'activations', 'casts', 'folds', 'products', 'indexing', 'windows']
  kernel_sources += {
    name: custom_target(
      output: name + '.pyx', command: [generate, name, '@OUTPUT@'], depend_files: generator_inputs,
    ),
  }
endforeach

foreach name, source : kernel_sources
  c_source = custom_target(
    input: source,
    output: name + '.c',
    depfile: name + '.c.dep',
    depends: coefficients,
    command: [
      cython, '-I', '@OUTDIR@', '@INPUT@', '-o', '@OUTPUT@',
      '--module-name', 'tenprim._kernels.@0@_loops'.format(name),
    ],
  )
  foreach isa, flags : instruction_sets
    py.extension_module(
      '@0@_@1@'.format(name, isa),
      c_source,
      c_args: [
        flags,
        name == 'factor' ? unroll : [],
        name in ['math', 'activations', 'folds'] and isa != 'baseline' ? interleave : [],
        '-DPyInit_@0@_loops=PyInit_@0@_@1@'.format(name, isa),
        inline,
      ],
      override_options: ['optimization=' + (sanitized ? '1' : '3')],
      include_directories: '.',
      install: true,
      subdir: 'tenprim/_kernels',
    )
  endforeach
endforeach
