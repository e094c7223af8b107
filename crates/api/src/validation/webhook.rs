//! Where a webhook is: the `url` or the `service` of a `clientConfig`.

use rollcall_cel::go::Url;

use super::{FieldPath, Quoted, format, network};

const DESIRED: &str = "desired format: https://host[/path]";

pub(crate) fn url(field: &FieldPath<'_>) {
    let url = match Url::parse(field.text()) {
        Ok(url) => url,
        Err(error) => {
            return field.missing(format_args!("url must be a valid URL: {error}; {DESIRED}"));
        }
    };
    if url.scheme != "https" {
        field.invalid_showing(
            Quoted(&url.scheme),
            format_args!("'https' is the only allowed URL scheme; {DESIRED}"),
        );
    }
    if url.host.is_empty() {
        field.invalid_showing(Quoted(""), format_args!("host must be specified; {DESIRED}"));
    }
    for (part, what) in [
        (&url.user, "user information is"),
        (&url.fragment, "fragments are"),
        (&url.query, "query parameters are"),
    ] {
        if !part.is_empty() {
            field.invalid_showing(Quoted(part), format_args!("{what} not permitted in the URL"));
        }
    }
}

pub(crate) fn service(service: &FieldPath<'_>) {
    service.get("name").require();
    service.get("namespace").require();
    network::backend_port(&service.get("port"));

    let path = service.get("path");
    let mut rest = path.text().chars();
    path.invalid_if(rest.next().is_some_and(|first| first != '/'), "must start with a '/'");
    if matches!(path.text(), "" | "/") {
        return;
    }
    for (index, segment) in
        rest.as_str().strip_suffix('/').unwrap_or(rest.as_str()).split('/').enumerate()
    {
        if segment.is_empty() {
            path.invalid(format_args!("segment[{index}] may not be empty"));
        } else {
            format::dns_subdomain(segment)
                .iter()
                .for_each(|fault| path.invalid(format_args!("segment[{index}]: {fault}")));
        }
    }
}
