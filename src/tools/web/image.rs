//! Which images may go to a model. One that a vendor refuses costs a request, and every image sent along with it.

use base64::{Engine, prelude::BASE64_STANDARD};
use bstr::ByteSlice;
use imagesize::ImageSize;

use crate::protocol::Image;

/// In Base64 this is the 5 MB that the strictest vendor takes.
pub const MAX_BYTES: usize = 3_750_000;
/// The longest side that the strictest vendor takes.
const MAX_PIXELS: usize = 8000;

#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    #[error("this image is larger than the limit of {MAX_BYTES} bytes. Make a smaller copy")]
    TooManyBytes,
    #[error("this image has {width} by {height} pixels, and the limit is {MAX_PIXELS} a side. Make a smaller copy")]
    TooManyPixels { width: usize, height: usize },
    #[error("this image is damaged or cut short")]
    Damaged,
}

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

/// Reads the header and looks for the end. The pixels are not decoded.
pub fn checked(bytes: &[u8]) -> Result<Image, ImageError> {
    if bytes.len() > MAX_BYTES {
        return Err(ImageError::TooManyBytes);
    }
    let media_type = media_type(bytes).filter(|kind| has_its_end(kind, bytes)).ok_or(ImageError::Damaged)?;
    let ImageSize { width, height } = imagesize::blob_size(bytes).map_err(|_| ImageError::Damaged)?;
    if width.min(height) == 0 {
        return Err(ImageError::Damaged);
    }
    if width.max(height) > MAX_PIXELS {
        return Err(ImageError::TooManyPixels { width, height });
    }
    Ok(Image { media_type: media_type.into(), data: BASE64_STANDARD.encode(bytes) })
}

/// The end mark need not be last, since cameras and editors add data after it.
fn has_its_end(media_type: &str, bytes: &[u8]) -> bool {
    match (media_type, bytes) {
        ("image/png", _) => bytes.contains_str(b"\0\0\0\0IEND"),
        ("image/jpeg", _) => bytes.contains_str(b"\xFF\xD9"),
        ("image/webp", [_, _, _, _, a, b, c, d, rest @ ..]) => {
            rest.len() >= u32::from_le_bytes([*a, *b, *c, *d]) as usize
        }
        _ => true,
    }
}

pub fn from_bytes(bytes: &[u8]) -> Option<Image> {
    checked(bytes).ok()
}

pub fn from_base64(data: &str) -> Option<Image> {
    from_bytes(&BASE64_STANDARD.decode(data).ok()?)
}
