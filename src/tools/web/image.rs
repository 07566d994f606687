//! Which images may go to a model. One that a vendor refuses would fail every later request of the session.

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::protocol::Image;

/// In Base64 this is the 5 MB that the strictest vendor takes.
pub const MAX_BYTES: usize = 3_750_000;

/// The formats that all vendors take: a media type, and the bytes at an offset that tell it.
const FORMATS: [(&str, usize, &[u8]); 5] = [
    ("image/png", 0, b"\x89PNG\r\n\x1A\n"),
    ("image/jpeg", 0, b"\xFF\xD8\xFF"),
    ("image/gif", 0, b"GIF87a"),
    ("image/gif", 0, b"GIF89a"),
    ("image/webp", 8, b"WEBPVP8"),
];

/// Goes by the first bytes, since labels are often wrong.
pub fn media_type(start: &[u8]) -> Option<&'static str> {
    let format = FORMATS.iter().find(|(_, at, magic)| start.get(*at..).is_some_and(|rest| rest.starts_with(magic)));
    format.map(|(media_type, ..)| *media_type)
}

pub fn from_bytes(bytes: &[u8]) -> Option<Image> {
    let media_type = media_type(bytes).filter(|_| bytes.len() <= MAX_BYTES)?;
    Some(Image { media_type: media_type.into(), data: BASE64_STANDARD.encode(bytes) })
}

pub fn from_base64(data: &str) -> Option<Image> {
    from_bytes(&BASE64_STANDARD.decode(data).ok()?)
}
