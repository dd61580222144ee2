//! The codec of every call. Unlike tonic's, it calls a malformed message an invalid argument, and refuses a request
//! that would swell in memory.

use std::marker::PhantomData;

use bytes::Buf;
use onto_model::Error;
use prost::Message;
use prost::encoding::{WireType, decode_key, decode_varint};
use tonic::Status;
use tonic::codec::{BufferSettings, DecodeBuf, Decoder};
use tonic_prost::ProstEncoder;

/// An empty message takes two bytes on the wire and up to a hundred once decoded, so size alone is no limit.
const MOST_PARTS: usize = 4_000_000;
/// Deeper than prost decodes.
const DEEPEST: u32 = 128;

/// Sends `Out` and receives `In`.
#[derive(Default)]
pub struct Codec<Out, In>(PhantomData<(Out, In)>);

impl<Out: Message + 'static, In: Message + Default + 'static> tonic::codec::Codec for Codec<Out, In> {
    type Encode = Out;
    type Decode = In;
    type Encoder = ProstEncoder<Out>;
    type Decoder = Self;

    fn encoder(&mut self) -> Self::Encoder {
        ProstEncoder::new(BufferSettings::default())
    }

    fn decoder(&mut self) -> Self {
        Self(PhantomData)
    }
}

impl<Out, In: Message + Default> Decoder for Codec<Out, In> {
    type Item = In;
    type Error = Status;

    fn decode(&mut self, bytes: &mut DecodeBuf<'_>) -> Result<Option<In>, Status> {
        // A client takes whatever its server sends.
        if std::any::type_name::<In>().ends_with("Request") && has_too_many_parts(bytes.chunk()) {
            let error = Error::invalid(format!("the request has more than {MOST_PARTS} messages and strings"));
            return Err(crate::to_status(error.with_hint("send less at a time, or send rows as `arrow_ipc`")));
        }
        In::decode(bytes).map(Some).map_err(|cause| {
            let error = Error::invalid(format!("the message is malformed or nests too deeply: {cause}"));
            crate::to_status(error.with_hint("generate the client from the server's protos"))
        })
    }
}

fn has_too_many_parts(message: &[u8]) -> bool {
    let mut parts = 0;
    if message.len() > 2 * MOST_PARTS {
        count_parts(message, DEEPEST, &mut parts);
    }
    parts > MOST_PARTS
}

/// Counts the fields that have a length, at every depth. Text is tried as a message too, and soon fails to be one.
fn count_parts(mut rest: &[u8], depth: u32, parts: &mut usize) -> Option<()> {
    while !rest.is_empty() && *parts <= MOST_PARTS {
        match decode_key(&mut rest).ok()?.1 {
            WireType::Varint => _ = decode_varint(&mut rest).ok()?,
            WireType::ThirtyTwoBit => rest = rest.get(4..)?,
            WireType::SixtyFourBit => rest = rest.get(8..)?,
            WireType::StartGroup | WireType::EndGroup => {}
            WireType::LengthDelimited => {
                let length = decode_varint(&mut rest).ok()?.try_into().ok()?;
                let inner = rest.split_off(..length)?;
                *parts += 1;
                if depth > 0 {
                    count_parts(inner, depth - 1, parts);
                }
            }
        }
    }
    Some(())
}
