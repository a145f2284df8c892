#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    mcpassay_fuzz::protocols::check(bytes);
});
