//! Joins the targets of `nidsd-fuzz` to libFuzzer.

/// The seeds are planted before libFuzzer reads the corpus.
#[macro_export]
macro_rules! fuzz {
    ($target:ident) => {
        libfuzzer_sys::fuzz_target!(
            init: {
                let corpus = concat!(env!("CARGO_MANIFEST_DIR"), "/corpus");
                nidsd_fuzz::$target.plant(corpus.as_ref()).expect("the corpus can be written");
            },
            |input: &[u8]| (nidsd_fuzz::$target.check)(input)
        );
    };
}
