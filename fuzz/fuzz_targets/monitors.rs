#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    mcpassay_fuzz::monitors::check(bytes);
});

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, limit: usize, seed: u32| {
    mcpassay_fuzz::mutate(buffer, size, limit, seed, libfuzzer_sys::fuzzer_mutate)
});
