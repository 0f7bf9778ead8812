"""Every size and threshold that was chosen for speed, with its reason.

Python imports these, and the build declares the integers to Cython under the same module name.
Sizes are in bytes and times in nanoseconds on one thread, unless a line says otherwise. A kernel's
own unrolling, and the lengths of fixed arrays, stay beside their code.
"""

# PART 1. These change only the time that a call takes.

# The caches that a core can count on, on the smaller of today's processors.
L1 = 32 << 10
L2 = 512 << 10
LAST_CACHE = 32 << 20
BEYOND_CACHE = LAST_CACHE * 3 // 2  # of all operands; by the end, the result's start has left cache
FAR_ARRAY = LAST_CACHE // 4  # is not likely to be in any cache, so staging prefetches it

# Threads
SHARE_WHEN_AWAKE = 3000  # the work that pays for a thread that is still spinning
SHARE_WHEN_ASLEEP = 10 * SHARE_WHEN_AWAKE  # and for one that must be woken
SHORT_CALL = 2 * SHARE_WHEN_AWAKE  # gets no team, so it needs no tiles either
STILL_AWAKE = 20_000  # how long an idle thread spins
LONG_CALL = 20_000  # below this, a call on one thread keeps the GIL
LOT = 4000  # the work that a worker takes from the queue at once
UNHELPED = 60_000  # of a share; taking so little would only move its data out of its owner's cache
LATE = 50_000  # a member that starts after this probably had to wait for a core
LONGEST_PAUSE = 64  # such delays, after which a team is tried again
MEMBERS_TO_A_SHARE = 16  # so many cost about as much to gather as a thread's share is worth
ASK_AGAIN = 1_000_000_000  # this long after the system has refused a thread

# Memory
POOLED_RESULT = 16 << 10  # smaller results come from NumPy's own allocator, which is quicker
FORMS_PER_BYTE = 4  # of a constant: room for its packed forms
SPARE_FORM_BYTES = 64 << 10  # padding can make the form of a small constant many times its size
OVERLAP_WORK = 1_000_000  # steps, past which two arrays count as overlapping; deciding is NP-hard
PROGRAMS_KEPT = 512  # einsum's plans: more than a program's inner loop uses

# Map. A tile is measured in its widest operand.
MAP_RATE = 120  # bytes read or written in a nanosecond
SHORT_BYTES = SHORT_CALL * MAP_RATE  # read and written by a short call
SMALL_MATRIX = L1 // 8  # elements, which can be copied at any strides within L1
MAP_DIRECT_TILE = L2 // 4  # needs no buffers, so it is long enough to hide the cost of finding it
MAP_STAGED_TILE = L1 // 4  # the buffers of four operands stay in L1
MAP_BLOCK = L1 // 8  # a buffer that leaves most of L1 to the operands that stream past it
CROSSED_TILE = L2 // 8  # where layouts disagree, every operand and its buffer stay in L2
CROSSED_RUN = 256  # the least that such a tile reads along each operand's own fastest axes
LONG_RUN = 256  # a row this long is worth a kernel call of its own
LONG_CAST = 32  # and so many elements are worth a cast of their own

# Fused regions. Blocks and tiles are measured in the widest value.
REGION_BLOCK = L1 // 16  # what a kernel takes at once; short, so that arithmetic and memory overlap
REGION_TILE = L2 // 8  # a task
PREFETCHED_ARRAY = L2 // 2  # is not likely to be in L2

# Layout
BORDERED_TILE = L1 * 3 // 4  # its borders are filled while it is in L1
BAND_BYTES = L1 // 2  # of joined rows, which stay in L1 until every array has added its part
BANDED_ROWS = 16  # with fewer, each array is better copied by itself
COUNTS_BLOCK = 1024  # of an uneven repeat's counts, which a task goes through to find its start
REPEATED_SLAB = L2 // 2  # stays in cache from its copy to its use
TASKS_PER_THREAD = 8  # equal parts of its result differ in work, as the counts do

# Index
INDEX_TILE = L2 // 8  # a few microseconds of moves
INDEX_PIECE = INDEX_TILE // 2  # a run of twice this is cut up
CACHED_MOVES = L2 // 2  # source and target both fit L2, and moves take under half the time
CACHED_SOURCE = 2 * L2  # a larger array is slow to pick from at any strides
SPLIT_RUN = 256  # threads that write closer together would share cache lines
FLAT_BLOCK = 2048  # flat indices to translate in a task, which makes a few microseconds
MASK_BLOCK = 16384  # flags to a task, likewise
FEW_INDICES = 4096  # are quicker to test one by one than to reduce
SEARCH_BLOCK = 256  # keys to a task, which make a microsecond or more
COUNTED_BLOCK = L1 // 32  # values to a task, whose two buffers leave half of L1 to the counts
COUNTS_PER_BIN = 4  # for each thread, which pay for clearing and adding up a table of its own
FEW_MOVES = 512  # take less time than setting up a copy

# Scans
SCAN_BAND = L1 // 4  # of lines side by side, whose state of twice that stays in L1

# Contract
PACKED_B = {16: L2 * 3 // 8, 32: L2 * 9 // 16, 64: L2}  # stays in L2; wide vectors come with more
WIDEST_TILE = L1 // 4  # a row of c that stays in L1 beside the rows of a and b
HELD_C = 2 * L2  # of c that a task may keep in a buffer
PACKED_TOGETHER = 16  # rows of b that are read side by side, as the prefetchers can follow them
PACKING_ROWS = 24  # packing b takes as long as multiplying it by this many rows
PHASE_NANOSECONDS = 150_000  # each thread's work that pays for a barrier between tiles of depth
FEW_WORDS = 8192  # of packed bools, which take about as long as starting a team
FEW_CELLS = 16384  # of bools; more are worth a team even if each is settled by its first term
BOOL_CELLS = L1  # in a tile, whose results then stay in L1
BOOL_DEPTH = 1024  # terms of a tile that is staged, and the least that is worth a split
SMALL_BOOLS = 16  # sides that leave too many lanes idle, and are cheap to copy whole

# Sorting and selection
NETWORK_SORTS = 16 << 10  # of a line's keys; the network's log² then costs more than NumPy's kernel
NETWORK_SELECTS = 4 << 10  # and more than a selection, which need not sort
NETWORK_ROWS = 128  # keys; a longer line that is contiguous is quicker in NumPy's AVX-512 kernel
SHARED_LINE = 1 << 15  # values that pay for a team's rounds on one line
SAMPLED_LINE = 2048  # values; a sample of fewer would give bounds that keep most of them
SORTED_OUTRIGHT = 256  # keys for each wanted rank, which vectors sort sooner than scalars part them
FEWEST_IN_GROUP = 16  # values that pay for taking a minimum across lanes

# Factor
LANE_TILE = L1 // 2  # staged matrices stay in L1 until they are solved

# Window
STENCIL_TILE = L1  # of outputs, whose inputs are reread from L1 or L2
STENCIL_SQUARE = L1 // 2  # of outputs, where a tile is transposed on its way in and out
STENCIL_BUFFER = 4 * L2  # for a tile's padded inputs; only a window that needs more gets more
STENCIL_NANOSECONDS = 200_000  # longer tasks would leave threads idle
SHORT_SIDE = 32  # outputs; a tile with a shorter side would spend its time on copying
FAR_STRIDE = 512  # elements; windows so far apart are copied one at a time
PASS_TILE = L1 * 7 // 16  # a pooling pass's two buffers stay in L1
PASS_FAR_TILE = L2 * 3 // 8  # or at least in L2
PASS_STRIP = 512  # of a row of the source, which make it worth fetching
PASS_HALOS = 6  # a tile is this many times as long as what it shares with the next
PASS_LIMIT = 2 * L2  # unless that passes this, and would leave the caches
PASS_SLAB = LAST_CACHE // 4  # of results between passes, which then stay in the last cache
PLANAR_WIDTH = 1024  # of a line, so that the lines of a few rows fit their buffer
PLANAR_TILE = L2 * 3 // 8  # of lines, and of results, which an epilogue then finds in L2
WINOGRAD_POINTS = L2 * 9 // 8  # of a task's points: about L2, as each block reads all weights
PADDED_IMAGE = WINOGRAD_POINTS // 2  # of a task's padded inputs, which pass through L2 as well

# Fusion
EAGER_ELEMENTS = 8192  # a pass of their own costs less than keeping them pending
# A call's first few results of up to this size are made at once too, as its first pending work
# costs more than fusing them would save.
BRIEF_BYTES, BRIEF_RESULTS = L2 // 2, 3
BRIEF_CODE = 4  # operators and calls; a function with more starts on pending work at once
UNSPELLED = 2048  # elements; NumPy's one call on so few is quicker than the several of a spelling
CAPTURED_BYTES = L1  # of an outside array, which cost less to copy than to lose a fusion for
STORING = 10  # additions that take as long as writing an element and reading it back
READING = 4  # and as long as reading one more array
INFLATED_BYTES = 4 << 20  # below this, storing what broadcasting has enlarged is cheap enough
MOST_REPEATS = 8  # of the work on a value that is too large to store lightly
DEEPEST_SEGMENT, MOST_PENDING = 48, 160  # bound a plan's size, and the search before a write
ROOTS_AT_ONCE = 16  # values that one segment computes
MOST_FORM_BYTES = 1 << 20  # of all kept segments; a plan takes about 20 times its form's bytes
# Dropped intermediates that pending work may keep alive, where the plain function would free them.
MOST_ORPHANS, ORPHAN_BYTES = 4, 1 << 20
CALLS_KEPT = 2048  # inferred results, by function, options and shapes

# PART 2. These fix the order of a sum, or choose between methods that round differently. A change
# here changes the last bits of results, so none is derived from part 1, or from the thread count.

# Reduce
MANY_VALUES = 4096  # make it worth looking for broadcast axes that need not be read
REDUCE_DIRECT_TILE = 128 << 10  # is read where it lies, and hides the cost of finding it
REDUCE_STAGED_TILE = 16 << 10  # stays in L1 from its copy to its fold
MASKED_COLUMNS_TILE = 24 << 10  # its copy stays in L1, in rows that do not share cache sets
SPREAD_TILE = 256 << 10  # stays in L2 for a normalisation's second pass
REREAD_BYTES = 400 << 10  # of whole rows, which that pass can count on finding there
KEPT_BYTES = 8 << 10  # of outputs, whose running state stays in L1
SMALL_TILE = 256  # elements; a tile below this costs more to find than to stage with others
FED_TILE = 64 << 10  # of a fused region; one that fits L1 costs more to find than it gains
EXPANDED_ROW = 8  # vectors; a region of broadcast inputs computes shorter rows across the lanes

# Fusion. A smaller array fits L2, and is stored in less time than it takes to infer a result.
FUSED_CALL = 32768  # elements, past which a reduction or a product joins the work beside it

# Scans
SCAN_STEPS = 1024  # whose rounding errors are added up plainly, at no cost even to float32
SCAN_STAGED_TILE = 16 << 10  # stays in L1 from its copy to its scan
SCAN_SEGMENT = 2000  # elements; not a power of two, at which segments would share cache sets
SCAN_SEGMENTS = 8  # the fewest that fill enough lanes to pay for a second round
SCAN_FEW_ROWS = 16  # fewer contiguous lines leave lanes or threads idle
SCAN_FEW_BYTES = 512  # and so do lines side by side, as threads would share cache lines

# Scatter
FEWEST_UPDATES = 100_000  # that are worth private copies of the target
PER_MOVE, PER_INDEX, PER_CALL = 3, 24, 2048  # costs of sparse work, in elements of a plain copy

# Contract
TILE_DEPTH = {
    16: 1024,
    32: 1536,
    64: 2048,
}  # of a row of a, by vector size: hides the cost of storing c
NEAR = 32 << 10  # can be read at any strides, as it stays in L1
DOT_DEPTH = 16 << 10  # of a dot product's tile, whose one row of a stays in L1
STREAMS = 16  # rows of b that the prefetchers can follow at once
LANEWISE_OUTPUTS = 64  # of a product; no more leave the micro-kernel's tile mostly empty
LANEWISE_DEPTH = 128  # terms that such a product adds in one chain
LONGEST_CHAIN = 64  # tiles of depth that are added one after another, which bounds the error
SPLIT_OUTPUTS = 16384  # are too few to share out, so their sums are split
SPLIT_NANOSECONDS = 8000  # the work that pays for one more partial sum
SPLIT_BYTES = 2 << 20  # of all partial sums, which stay in cache until they are added
MOST_SPLITS = 256  # a few tasks for each of 64 threads
SCATTERED_FROM = 64 << 10  # a smaller b stays in cache however it is read
SCATTERED_TO = 3 << 20  # and a copy of a larger one would not stay there
# Products that go straight to a kernel, in multiplications times the size of an element.
UNPLANNED_BATCH = 200_000  # at any strides, planning would take longer than it saves
UNPLANNED_MATRICES = 2_000_000  # and two clean matrices need no packing
UNPLANNED_B = 32 << 10  # while b stays in L1
WORTH_A_LAYOUT = 20_000  # flops of an einsum step that pay for choosing its result's layout
SPARSE_MASK = 1 / 8  # above this share of cells, whole tiles beat single dot products

# Factor
LANE_ENTRIES = 20312  # real numbers of a system; past this, its lanes leave L2 and LAPACK wins
LITTLE_WORK = 28_000  # multiplications; idle lanes then cost less than holding LAPACK to one thread
FEW_SIDES = 48  # right-hand sides; LAPACK fills its vectors with more
THREADED_LAPACK = 256  # rows from which LAPACK's own threads pay
SIDES_AT_ONCE = 1 << 18  # elements of b that LAPACK takes in one call, which bounds the scratch
SIDE_SHARES = 4  # into which a lone matrix's right-hand sides are cut; each worker factors it anew
TRIANGLE_BLOCK = 64  # rows of a large triangle that are solved at once; twice that for many sides
LANE_SPACE = 2 * L2  # of a group of lanes in a decomposition
# Times for each column of a matrix, each entry, and each product of an entry and a column: first of
# a group of lanes, then of one matrix in LAPACK. By Method, without the first result and with it.
DECOMPOSITION_COSTS = (
    ((30, 5, 0.08, 60, 2, 0.01), (30, 5, 0.08, 60, 2, 0.01)),
    ((55, 3, 0.33, 390, 9, 0.04), (80, 3, 0.67, 530, 10, 0.1)),
    ((30, 40, 0.2, 210, 35, 0.06), (60, 40, 1.6, 280, 85, 0.13)),
    ((130, 25, 7.5, 550, 33, 0.18), (300, 25, 9, 520, 125, 0.3)),
)
# A matrix's time, times up to 8 threads, from which LAPACK's own threads gain more than they cost
# the next call by spinning.
LONG_LAPACK = 300_000_000
USUAL_CORES = 4  # stands for that count in the choice of a method, which must not depend on it
REFLECTOR_BLOCK = 8  # the fewest columns that LAPACK's QR reflects at once
TALL_MATRIX = 8192  # entries, from which a tall matrix is worth cutting into blocks of rows
TALL_BLOCK = 256  # rows of such a block. The lanes sum in turn, so they take at most thrice that.
TALL_RATIO = 8  # the least height of such a block, in widths, as its R is factored again
INVERSION_BLOCK = 64  # columns of workspace, which let LAPACK invert in blocks
EARLY_SUSPECTS = 4  # small pivots that are tested as they come, at two triangular solves each

# Convolution
WINDOW_CHAIN = 512  # terms that are added one after another, which bounds the error
FEW_OUTPUTS = 3  # channels of a group; fewer would leave most of a vector of them idle
FEW_POSITIONS = 256  # outputs of a channel: too few to pay for packing the weights at all
WINOGRAD_KEPT, WINOGRAD_ANEW = 40, 600  # that pay for its larger weights, and for making them anew
DEEPEST_ROWS = 4096  # terms of a sum; more would take too much room as lines
TRANSPOSING = 20  # a vector takes as long as this many multiply-adds
SMALL_COPY = 1 << 18  # elements of padding, which cost little beside any call
SMALL_IMAGES = 1 << 16  # elements; these need no chunks
IMAGE_CHUNK = 4 << 20  # of images that are copied at once, and then stay in the last cache
WIDE_PADDING = 8  # rows; skipping these pays for a look at the weights
LARGE_FILTER = 80  # taps; with wide padding, these pay for skipping it
MANY_TAPS = 48  # along channels, these pay for a narrow copy whose pixels do not share cache sets

# Pooling. Times were fitted to float32 with AVX2, and only their ratios matter.
LARGE_WINDOW = 48  # taps; with no padding, the reduce engine takes these
STENCIL_TAP, GATHERED_TAP = 0.33, 1.2  # for a vector whose lanes lie side by side, or apart
RUN_TAP, PASS_START = 0.23, 3000  # for a vector of runs, and to set up each pass
LEVEL_TAPS = 2.5  # what it costs to store a level of runs
PASS_TAPS, PICK_TAPS = 6, 2  # and to copy a pass's input, and to pick one element out of a vector
MOST_RUNS = 8  # that a level joins at every position; more cost more than another level
MOST_STRIDED_RUNS = 32  # in a last level that skips positions; bounds a chain of additions
