//! The buffers, keywords and anomalies of NFS.

use nidsd_types::grammar::{Parsed, comparison, unsigned};

use crate::buffer::buffers;
use crate::common;
use crate::keyword::{FieldKeyword, FieldTest, Syntax};

buffers! {
    from common::END;
    VERSION = internal(TO_SERVER, &["nfs version"], "the protocol's version");
    PROCEDURE = internal(TO_SERVER, &["nfs procedure"], "the procedure, and the COMMIT that ends a file");
    CALL_ID = internal(TO_SERVER, &["nfs call"], "the id of the first call");
    CREDENTIALS = internal(TO_SERVER, &["nfs credentials"], "the call's credentials, with their flavor");
    NAME = internal(TO_SERVER, &["nfs name"], "the name that the call is about");
    NEW_NAME = internal(TO_SERVER, &["nfs new name"], "the name that a file is given");
    HANDLE = internal(BOTH, &["nfs handle"], "the handle that the call is about, or that it finds");
    PROGRESS = internal(BOTH, &["nfs progress"], "how far a file's transfer has come");
    IS_DENIED = internal(TO_CLIENT, &["nfs denial"], "whether RPC refused the call");
    STATUS = internal(TO_CLIENT, &["nfs status"], "the reply's status");
}

pub(super) const KEYWORDS: &[FieldKeyword] = &[
    FieldKeyword::new(
        &["nfs.version", "nfs_version"],
        "Compares the version of NFS. A range includes its ends.",
        VERSION,
        Syntax::Tests(inclusive),
    ),
    FieldKeyword::new(
        &["nfs_procedure"],
        "Compares the number of the procedure, or in version 4 of the operation. A range includes its ends.",
        PROCEDURE,
        Syntax::Tests(inclusive),
    ),
];

fn inclusive(text: &str) -> Parsed<Vec<FieldTest>> {
    Ok(vec![FieldTest::Number(comparison(text, true, unsigned)?)])
}

pub(super) const MALFORMED_DATA: &str = "nfs.malformed_data";
pub(super) const TOO_MANY_TRANSACTIONS: &str = "nfs.too_many_transactions";
