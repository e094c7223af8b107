//! What must hold of any bytes read as protobuf. The fuzzer shares this file.

use crate::codec::decode_protobuf;
use crate::schema::Schema;

/// Takes a body as far as the server does before it validates. Returns whether it got there.
pub(crate) fn check(body: &[u8]) -> bool {
    let Ok(mut object) = decode_protobuf(body) else { return false };
    let [api_version, kind] = ["apiVersion", "kind"].map(|it| object[it].as_str().unwrap());
    let message = Schema::get().message_of(api_version, kind).unwrap();
    match message.conform(&mut object) {
        Ok(unknown) => assert_eq!(unknown, [""; 0], "{body:?}"),
        Err(mismatch) => {
            // The reader leaves only these to be judged later.
            let expected = ["a quantity", "a 32-bit integer", "an integer or a string"];
            assert!(expected.iter().any(|it| mismatch.cause.contains(it)), "{mismatch}");
            return false;
        }
    }
    let mut again = object.clone();
    assert_eq!(message.conform(&mut again), Ok(Vec::new()), "{object}");
    assert_eq!(again, object, "conforming twice");
    true
}
