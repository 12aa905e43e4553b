//! The password and the certificates that a URL names. They are read once, before a sensor gives up its privileges.

use std::path::Path;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};

use super::url::{Password, TlsFiles};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub(super) struct Tls {
    pub config: Arc<ClientConfig>,
    /// In PEM. With none, the system's are trusted.
    pub authorities: Option<Vec<u8>>,
    /// The client's certificates and its key, in PEM.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    let bytes = std::fs::read(path).map_err(|error| format!("can't read {}: {error}", path.display()))?;
    Ok(bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes).into())
}

impl Password {
    pub fn read(&self) -> Result<String, String> {
        let found = |text: Option<&str>| text.filter(|text| !text.is_empty()).map(String::from);
        match self {
            Self::Given(password) => Ok(password.clone()),
            Self::File(path) => found(str::from_utf8(&read(path)?).ok().and_then(|text| text.lines().next()))
                .ok_or_else(|| format!("the first line of {} is no password in UTF-8", path.display())),
            // The name is left out, since a shell may have put the password in its place.
            Self::Variable(name) => found(std::env::var(name).ok().as_deref())
                .ok_or_else(|| "the environment variable that password-env names is not set".into()),
        }
    }
}

impl TlsFiles {
    pub fn read(&self) -> Result<Tls, String> {
        let [authorities, certificate, key] = [&self.authorities, &self.certificate, &self.key]
            .map(|path| path.as_deref().map(read).transpose());
        let (authorities, identity) = (authorities?, certificate?.zip(key?));

        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match &authorities {
            Some(pem) => certificates(pem, "ca-file")?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        if roots.is_empty() {
            return Err("there is no certificate authority to trust; give one with ca-file".into());
        }
        let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        let builder = builder.map_err(|error| error.to_string())?.with_root_certificates(roots);
        let config = match &identity {
            Some((chain, key)) => {
                let key = PrivateKeyDer::from_pem_slice(key)
                    .map_err(|_| "key-file holds no unencrypted key in PEM")?;
                let config = builder.with_client_auth_cert(certificates(chain, "cert-file")?, key);
                config.map_err(|error| format!("cert-file and key-file: {error}"))?
            }
            None => builder.with_no_client_auth(),
        };
        Ok(Tls { config: Arc::new(config), authorities, identity })
    }
}

/// The process's, since the Redis client takes no other. One that an embedder has installed stays.
fn provider() -> Arc<CryptoProvider> {
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but its successor is a large C build"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    CryptoProvider::get_default().expect("one has been installed").clone()
}

fn certificates(pem: &[u8], option: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let all = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().ok();
    all.filter(|all| !all.is_empty()).ok_or_else(|| format!("{option} holds no certificate in PEM"))
}
