//! The buffers that are SMB's own, besides those of files and DCE/RPC.

use crate::buffer::buffers;
use crate::dcerpc;

buffers! {
    from dcerpc::buffers::END;
    NAMED_PIPE = bytes(TO_SERVER, &["smb.named_pipe", "smb_named_pipe"],
        "the path of an `IPC$` share that is connected to");
    SHARE = bytes(TO_SERVER, &["smb.share", "smb_share"], "the path of another share that is connected to");
    NTLM_USER = bytes(TO_SERVER, &["smb.ntlmssp_user"], "the user in an NTLM login");
    NTLM_DOMAIN = bytes(TO_SERVER, &["smb.ntlmssp_domain"], "the domain in an NTLM login");
}
