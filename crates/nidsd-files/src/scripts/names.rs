//! Which names a script keeps, and the numbers that the others get.
//!
//! Rules spell out just the names that Snort 3 keeps by default, so one that it lacks, such as `window`, is not here.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::lexer::is_in_word;

const ECMASCRIPT_GLOBALS: &str = "\
    AggregateError arguments Array ArrayBuffer Atomics BigInt BigUint64Array Boolean DataView Date decodeURI \
    decodeURIComponent encodeURI encodeURIComponent Error escape eval EvalError FinalizationRegistry Float32Array \
    Float64Array Function Int16Array Int32Array Int8Array isFinite isNaN JSON Map Math Number Object parseFloat \
    parseInt Promise Proxy RangeError ReferenceError Reflect RegExp Set SharedArrayBuffer String Symbol SyntaxError \
    TypeError Uint16Array Uint32Array Uint8Array Uint8ClampedArray unescape URIError WeakMap WeakRef WeakSet";
/// Of browsers, Windows' script host and Acrobat.
const HOST_GLOBALS: &str = "\
    ActiveXObject app catalog Collab CollectGarbage console document Enumerator event GetObject Net Rendition spell \
    util VBArray XFA XMLData";
/// Acrobat's document is its global object, so these are both globals and properties.
const ACROBAT_DOCUMENT: &str = "\
    addAnnot bookmarkRoot calculateNow closeDoc createDataObject docID exportAsFDF exportAsFDFStr getAnnotRichMedia \
    getAnnots getAnnotsRichMedia getField getLegalWarnings getNthFieldName getOCGs modDate openDataObject \
    removeField removeLinks scroll setAction setPageAction submitForm syncAnnotScan";
const ECMASCRIPT_PROPERTIES: &str = "\
    __defineGetter__ __defineSetter__ __lookupGetter__ __lookupSetter__ __proto__ apply arguments at bind call \
    callee caller catch charAt charCodeAt codePointAt compile concat constructor copyWithin dotAll entries eval \
    every exec fill filter finally find findIndex flags flat flatMap forEach global hasOwnProperty ignoreCase \
    includes indexOf input isPrototypeOf join keys lastIndex lastIndexOf lastMatch lastParen leftContext length \
    localeCompare map match matchAll multiline name next normalize padEnd padStart pop propertyIsEnumerable \
    prototype push reduce reduceRight repeat replace replaceAll return reverse rightContext search shift slice some \
    sort source splice split startsWith sticky substring test throw toExponential toFixed toLocaleLowerCase \
    toLocaleString toLocaleUpperCase toLowerCase toPrecision toSource toString toUpperCase trim trimEnd trimStart \
    unicode unshift unwatch valueOf watch";
const HOST_PROPERTIES: &str = "\
    addEventListener after append appendChild attachInternals attachShadow before begin childNodes children \
    cloneNode close closest contentEditable contextMenu createShadowRoot data dataset destroy dir dispatchEvent doc \
    end execute get getAnnot getAttribute getAttributeNode getAttributeNodeNS getAttributeNS getElementsByClassName \
    getElementsByTagName getElementsByTagNameNS hidden inert innerHTML innerText insertAdjacentElement \
    insertAdjacentHTML insertAdjacentText insertBefore lang layout media nodeValue nonce outerHTML outerText \
    ownerDocument page parentElement part point points prepend print println query querySelector querySelectorAll \
    rect releasePointerCapture remove removeAttribute removeAttributeNode removeAttributeNS removeChild \
    removeEventListener replaceChild replaceChildren replaceWith reset rotate setAttribute setAttributeNode \
    setAttributeNodeNS setAttributeNS setCapture setHTML setPointerCapture shadowRoot show state style tabIndex text \
    textContent title toggleAttribute type value width";

const LONGEST_NAME: usize = 256;
const LONGEST_ALIAS: usize = 64;

/// What a word is to the language.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Word {
    Condition,
    Jump,
    /// A keyword that goes on with the statement before it.
    Infix,
    Keyword,
    Constant,
    BuiltIn,
    Other,
}

type Table = LazyLock<HashMap<&'static [u8], Word>>;

fn table(lists: &[(&'static str, Word)]) -> HashMap<&'static [u8], Word> {
    lists
        .iter()
        .flat_map(|&(words, kind)| words.split(' ').map(move |word| (word.as_bytes(), kind)))
        .collect()
}

impl Word {
    pub fn of(word: &[u8]) -> Self {
        static WORDS: Table = LazyLock::new(|| {
            table(&[
                ("catch for if switch while with", Word::Condition),
                ("break continue return throw yield", Word::Jump),
                ("in instanceof", Word::Infix),
                (
                    "async await case class const debugger default delete do else export extends",
                    Word::Keyword,
                ),
                ("finally function import let new static try typeof var void", Word::Keyword),
                ("false Infinity NaN null super this true undefined", Word::Constant),
                (ECMASCRIPT_GLOBALS, Word::BuiltIn),
                (HOST_GLOBALS, Word::BuiltIn),
                (ACROBAT_DOCUMENT, Word::BuiltIn),
            ])
        });
        WORDS.get(word).copied().unwrap_or(Self::Other)
    }

    pub fn is_built_in_property(word: &[u8]) -> bool {
        static PROPERTIES: Table = LazyLock::new(|| {
            table(&[ECMASCRIPT_PROPERTIES, HOST_PROPERTIES, ACROBAT_DOCUMENT].map(|it| (it, Word::BuiltIn)))
        });
        PROPERTIES.contains_key(word)
    }
}

/// What a variable is known to hold.
pub(super) enum Meaning {
    /// Something built in, which is written in its place.
    Alias(Box<[u8]>),
    /// An object of a built-in class, whose properties keep their names.
    Instance,
}

impl Meaning {
    /// `value` is in the normal form.
    pub fn of(value: &[u8]) -> Option<Self> {
        let is_built_in =
            |text: &[u8]| text.split(|&it| !is_in_word(it)).next().map(Word::of) == Some(Word::BuiltIn);
        match value.strip_prefix(b"new ") {
            Some(class) => is_built_in(class).then_some(Self::Instance),
            None => {
                let is_chain =
                    value.len() <= LONGEST_ALIAS && value.iter().all(|&it| is_in_word(it) || it == b'.');
                (is_chain && is_built_in(value)).then(|| Self::Alias(value.into()))
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Names {
    numbers: HashMap<Box<[u8]>, u16>,
    name_bytes: usize,
    meanings: HashMap<u16, Meaning>,
}

impl Names {
    /// Names count from 0 as they first appear. `None` once the numbers have run out.
    pub fn number(&mut self, name: &[u8]) -> Option<u16> {
        let name = &name[..name.len().min(LONGEST_NAME)];
        self.numbers.get(name).copied().or_else(|| {
            let number = u16::try_from(self.numbers.len()).ok()?;
            self.numbers.insert(name.into(), number);
            self.name_bytes += name.len();
            Some(number)
        })
    }

    pub fn meaning(&self, variable: u16) -> Option<&Meaning> {
        self.meanings.get(&variable)
    }

    pub fn define(&mut self, variable: u16, meaning: Meaning) {
        self.meanings.insert(variable, meaning);
    }

    /// Returns whether it had a meaning.
    pub fn forget(&mut self, variable: u16) -> bool {
        self.meanings.remove(&variable).is_some()
    }

    pub fn memory(&self) -> usize {
        // A table is at most seven eighths full, and has a byte of its own for each slot.
        let table = |capacity: usize, entry: usize| capacity * 8 / 7 * (entry + 1);
        table(self.numbers.capacity(), size_of::<(Box<[u8]>, u16)>())
            + table(self.meanings.capacity(), size_of::<(u16, Meaning)>())
            + self.name_bytes
            + self.meanings.len() * LONGEST_ALIAS
    }
}
