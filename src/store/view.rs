//! What all views of stored bytes have in common.

/// The methods of a filter that is a view of stored bytes. The type has the fields `bytes`,
/// `trailer` and `backend`, and a constructor `read` that makes the constant-time checks.
macro_rules! stored_filter {
    ($name:ident) => {
        impl<B: AsRef<[u8]>> $name<B> {
            /// Opens stored bytes, at any alignment, after checking every one against the checksum.
            ///
            /// # Errors
            ///
            /// If the bytes are not a filter, are damaged, come from a newer release, or hold
            /// another kind of filter.
            pub fn open(bytes: B) -> $crate::error::Result<Self> {
                $crate::store::verify(bytes.as_ref())?;
                Self::open_unverified(bytes)
            }

            /// Opens stored bytes in time that does not grow with their keys, with no allocation, for callers that have a
            /// checksum of their own. Damaged bytes may give wrong answers, but never a panic or
            /// undefined behaviour.
            ///
            /// # Errors
            ///
            /// As [`open`](Self::open), as far as the last few bytes show.
            #[inline(always)]
            pub fn open_unverified(bytes: B) -> $crate::error::Result<Self> {
                Self::read(bytes)
            }

            /// The bytes to store.
            #[inline]
            pub fn as_bytes(&self) -> &[u8] {
                self.bytes.as_ref()
            }

            /// Gives back what holds the bytes.
            pub fn into_bytes(self) -> B {
                self.bytes
            }
        }

        impl<B: AsRef<[u8]>> AsRef<[u8]> for $name<B> {
            #[inline]
            fn as_ref(&self) -> &[u8] {
                self.as_bytes()
            }
        }

        impl<B: AsRef<[u8]>> From<$name<B>> for alloc::vec::Vec<u8> {
            /// Copies the bytes to store.
            fn from(filter: $name<B>) -> Self {
                filter.as_bytes().into()
            }
        }

        impl<B: AsRef<[u8]>> core::fmt::Debug for $name<B> {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.debug_struct(stringify!($name))
                    .field("family", &self.trailer.family)
                    .field("keys", &self.trailer.keys)
                    .field("bytes", &self.as_bytes().len())
                    .finish_non_exhaustive()
            }
        }
    };
}
pub(crate) use stored_filter;

/// The rarer methods of such a filter. They come after its own, as rustdoc then lists them. If more
/// depends on the back end, a method is named that brings it up to date.
macro_rules! stored_facts {
    ($name:ident $(, $refresh:ident)?) => {
        impl<B: AsRef<[u8]>> $name<B> {
            /// The kind of filter, or of its partitions.
            pub fn family(&self) -> $crate::store::Family {
                self.trailer.family
            }

            /// How many keys went in. Repeats may count, unless they were adjacent or many.
            pub fn key_count(&self) -> u64 {
                self.trailer.keys
            }

            /// Which hash the keys went in by: 0 for XXH3, or the caller's own number. Under any
            /// other than 0, probes by key answer maybe.
            pub fn hash_tag(&self) -> u8 {
                self.trailer.hash_tag
            }

            /// The instruction set that probes run on.
            pub fn backend(&self) -> $crate::arch::Backend {
                self.backend
            }

            /// Picks the instruction set, for tests and benchmarks. In a program compiled for AVX2
            /// or better, single probes use that regardless.
            pub fn set_backend(&mut self, backend: $crate::arch::Backend) {
                self.backend = backend;
                $(self.$refresh();)?
            }
        }
    };
}
pub(crate) use stored_facts;
