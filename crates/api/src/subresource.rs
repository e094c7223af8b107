//! The parts of an object that have a URL of their own.

/// The subresource that a request names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subresource {
    /// The main resource. A write to it cannot change a status that has a subresource.
    None,
    /// Its `status` subresource.
    Status,
    /// Its `scale` subresource.
    Scale,
    /// A namespace's `finalize` subresource.
    Finalize,
    /// A CertificateSigningRequest's `approval` subresource.
    Approval,
    /// A pod's `resize` subresource.
    Resize,
    /// A pod's `ephemeralcontainers` subresource.
    EphemeralContainers,
    /// A pod's `binding` subresource.
    Binding,
    /// A pod's `eviction` subresource.
    Eviction,
    /// A ServiceAccount's `token` subresource.
    Token,
}

impl Subresource {
    /// Its name in a URL, which for the main resource is empty.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Status => "status",
            Self::Scale => "scale",
            Self::Finalize => "finalize",
            Self::Approval => "approval",
            Self::Resize => "resize",
            Self::EphemeralContainers => "ephemeralcontainers",
            Self::Binding => "binding",
            Self::Eviction => "eviction",
            Self::Token => "token",
        }
    }
}
