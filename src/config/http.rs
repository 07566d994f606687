//! What all HTTP requests share: certificates, proxies, redirects and bounded bodies.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use reqwest::{ClientBuilder, NoProxy, Proxy, Response, redirect::Policy};
use rustls::{
    DigitallySignedStruct, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::CryptoProvider,
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};
use rustls_platform_verifier::Verifier;

use super::{ConfigError, Settings};

/// A proxy would take these for its own machine.
const LOOPBACK: &str = "localhost,127.0.0.0/8,::1,0.0.0.0";
const MOST_REDIRECTS: usize = 5;

/// A client that trusts the system's certificates and `ca_certificates`, and heeds the usual proxy variables.
pub fn http_client(settings: &Settings) -> Result<ClientBuilder, ConfigError> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but the other provider needs cmake to build")]
    let provider = rustls::crypto::ring::default_provider();
    // Libraries that build a client of their own look for the process's provider. It fails only if one is there.
    let _ = provider.clone().install_default();
    let provider = Arc::new(provider);
    let extra_roots = settings.ca_certificates.as_deref().map(read_certificates).transpose()?.unwrap_or_default();
    let verifier = LazyVerifier::shared(extra_roots, provider.clone());
    let mut tls = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(ConfigError::Tls)?
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_no_client_auth();
    tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];

    let mut builder = reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        .user_agent(concat!("planwright/", env!("CARGO_PKG_VERSION")))
        .no_proxy();
    let exempt = variable(&["no_proxy", "NO_PROXY"]).map(|(_, hosts)| hosts).unwrap_or_default();
    if exempt.trim() == "*" {
        return Ok(builder);
    }
    for scheme in ["https", "http"] {
        if let Some((variable, address)) = proxy_for(scheme) {
            let proxy = if scheme == "https" { Proxy::https(address) } else { Proxy::http(address) };
            // The cause would show the address, which may hold a password.
            let proxy = proxy.map_err(|_| ConfigError::Proxy { variable })?;
            builder = builder.proxy(proxy.no_proxy(NoProxy::from_string(&format!("{LOOPBACK},{exempt}"))));
        }
    }
    Ok(builder)
}

/// Follows a redirect only within one origin: reqwest would take any key along that is not in `Authorization`.
pub fn same_origin_redirects() -> Policy {
    Policy::custom(|attempt| {
        let stays = attempt.previous().first().is_some_and(|first| first.origin() == attempt.url().origin());
        if stays && attempt.previous().len() < MOST_REDIRECTS { attempt.follow() } else { attempt.stop() }
    })
}

/// The start of a response's body.
#[derive(Debug, Default)]
pub struct Body {
    pub bytes: Vec<u8>,
    /// The server had more than the limit.
    pub is_cut: bool,
}

impl Body {
    /// Reads to the end or to `limit` bytes. What has come is kept if this fails or is dropped.
    pub async fn read(&mut self, response: &mut Response, limit: usize) -> reqwest::Result<()> {
        while !self.is_cut
            && let Some(chunk) = response.chunk().await?
        {
            self.bytes.extend_from_slice(&chunk);
            self.is_cut = self.bytes.len() > limit;
        }
        self.bytes.truncate(limit);
        Ok(())
    }
}

/// The innermost cause: reqwest's own message only says that a request failed, and quotes the address.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().map(ToString::to_string).unwrap_or_default()
}

/// Whether the environment names a proxy for this scheme.
pub fn is_proxied(scheme: &str) -> bool {
    proxy_for(scheme).is_some()
}

fn proxy_for(scheme: &str) -> Option<(&'static str, String)> {
    let own = if scheme == "https" { ["https_proxy", "HTTPS_PROXY"] } else { ["http_proxy", "HTTP_PROXY"] };
    variable(&own).or_else(|| variable(&["all_proxy", "ALL_PROXY"]))
}

/// The first of the variables that is set and not empty, with its value.
fn variable(names: &[&'static str]) -> Option<(&'static str, String)> {
    names.iter().find_map(|&name| Some((name, std::env::var(name).ok().filter(|value| !value.trim().is_empty())?)))
}

fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, ConfigError> {
    let failed = |cause| ConfigError::Certificates { path: path.to_owned(), cause };
    let certificates: Vec<_> = CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .map_err(|error| failed(format!("it cannot be read ({error})")))?;
    if certificates.is_empty() { Err(failed("it holds no certificate".into())) } else { Ok(certificates) }
}

/// The platform's verifier, made at the first handshake: reading the system's roots takes longer than all of start-up.
#[derive(Debug)]
struct LazyVerifier {
    extra_roots: Vec<CertificateDer<'static>>,
    provider: Arc<CryptoProvider>,
    loaded: OnceLock<Result<Verifier, rustls::Error>>,
}

impl LazyVerifier {
    /// Clients share one, since `web_fetch` builds a client for every request.
    fn shared(extra_roots: Vec<CertificateDer<'static>>, provider: Arc<CryptoProvider>) -> Arc<Self> {
        static LAST: Mutex<Option<Arc<LazyVerifier>>> = Mutex::new(None);
        let mut last = LAST.lock();
        last.take_if(|last| last.extra_roots != extra_roots);
        last.get_or_insert_with(|| Arc::new(Self { extra_roots, provider, loaded: OnceLock::new() })).clone()
    }

    fn get(&self) -> Result<&Verifier, rustls::Error> {
        let load = || Verifier::new_with_extra_roots(self.extra_roots.clone(), self.provider.clone());
        self.loaded.get_or_init(load).as_ref().map_err(Clone::clone)
    }
}

impl ServerCertVerifier for LazyVerifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        server_name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        self.get()?.verify_server_cert(end_entity, intermediates, server_name, ocsp_response, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.get()?.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.get()?.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
