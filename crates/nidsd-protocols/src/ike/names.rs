//! IANA's numbers for IKE, by the names that EVE gives them.

/// Runs of consecutive numbers: the first of each, and their names with spaces between.
#[derive(Clone, Copy)]
pub(super) struct Names(&'static [(u32, &'static str)]);

impl Names {
    pub fn of(self, number: u32) -> Option<&'static str> {
        let (first, names) = self.0.iter().rfind(|run| run.0 <= number)?;
        names.split(' ').nth((number - first) as usize)
    }
}

/// One of version 1's attributes.
pub(super) struct Attribute {
    pub key: &'static str,
    /// The key of its number.
    pub raw_key: &'static str,
    pub values: Names,
}

macro_rules! attribute {
    ($key:literal $(, $names:literal)?) => {
        Attribute { key: $key, raw_key: concat!($key, "_raw"), values: Names(&[$((1, $names))?]) }
    };
}

/// From type 1 on (RFC 2409, appendix A).
pub(super) const ATTRIBUTES: &[Attribute] = &[
    attribute!(
        "alg_enc",
        "EncDesCbc EncIdeaCbc EncBlowfishCbc EncRc5R16B64Cbc EncTripleDesCbc EncCastCbc EncAesCbc EncCamelliaCbc"
    ),
    attribute!("alg_hash", "HashMd5 HashSha HashTiger HashSha2_256 HashSha2_384 HashSha2_512"),
    attribute!(
        "alg_auth",
        "AuthPreSharedKey AuthDssSignatures AuthRsaSignatures AuthEncryptionWithRsa AuthRevisedEncryptionWithRsa \
        AuthReserved AuthReserved AuthReserved AuthEcdsaSha256 AuthEcdsaSha384 AuthEcdsaSha512"
    ),
    attribute!(
        "alg_dh",
        "GroupDefault768BitModp GroupAlternate1024BitModpGroup GroupEc2nOnGp2p155 GroupEc2nOnGp2p185 \
        GroupModp1536Bit GroupEc2nOverGf2p163 GroupEc2nOverGf2p163 GroupEc2nOverGf2p283 GroupEc2nOverGf2p283 \
        GroupEc2nOverGf2p409 GroupEc2nOverGf2p409 GroupEc2nOverGf2p571 GroupEc2nOverGf2p571 GroupModp2048Bit \
        GroupModp3072Bit GroupModp4096Bit GroupModp6144Bit GroupModp8192Bit GroupRandomEcp256 GroupRandomEcp384 \
        GroupRandomEcp521 GroupModp1024With160BitPrime GroupModp2048With224BitPrime GroupModp2048With256BitPrime \
        GroupRandomEcp192 GroupRandomEcp224 GroupBrainpoolEcp224 GroupBrainpoolEcp256 GroupBrainpoolEcp384 \
        GroupBrainpoolEcp512"
    ),
    attribute!("sa_group_type"),
    attribute!("sa_group_prime"),
    attribute!("sa_group_generator_one"),
    attribute!("sa_group_generator_two"),
    attribute!("sa_group_curve_a"),
    attribute!("sa_group_curve_b"),
    attribute!("sa_life_type", "LifeTypeSeconds LifeTypeKilobytes"),
    attribute!("sa_life_duration"),
    attribute!("alg_prf"),
    attribute!("sa_key_length"),
    attribute!("sa_field_size"),
    attribute!("sa_group_order"),
];

pub(super) const UNKNOWN_ATTRIBUTE: Attribute = attribute!("unknown");

pub(super) const PAYLOADS_V1: Names = Names(&[
    (
        1,
        "SecurityAssociation Proposal Transform KeyExchange Identification Certificate CertificateRequest Hash \
        Signature Nonce Notification Delete VendorID",
    ),
    (
        15,
        "SaKekPayload SaTekPayload KeyDownload SequenceNumber ProofOfPossession NatDiscovery NatOriginalAddress \
        GroupAssociatedPolicy",
    ),
]);

/// One of version 2's registries.
pub(super) struct Registry {
    /// What a number that has no name is shown with.
    pub label: &'static str,
    pub names: Names,
}

const fn registry(label: &'static str, runs: &'static [(u32, &'static str)]) -> Registry {
    Registry { label, names: Names(runs) }
}

pub(super) const PAYLOADS_V2: Registry = registry(
    "IkePayloadType",
    &[
        (0, "NoNextPayload"),
        (
            33,
            "SecurityAssociation KeyExchange IdentInitiator IdentResponder Certificate CertificateRequest \
            Authentication Nonce Notify Delete VendorID TrafficSelectorInitiator TrafficSelectorResponder \
            EncryptedAndAuthenticated Configuration ExtensibleAuthentication",
        ),
    ],
);

pub(super) const CIPHERS: Registry = registry(
    "IkeTransformEncType",
    &[
        (
            1,
            "ENCR_DES_IV64 ENCR_DES ENCR_3DES ENCR_RC5 ENCR_IDEA ENCR_CAST ENCR_BLOWFISH ENCR_3IDEA ENCR_DES_IV32",
        ),
        (11, "ENCR_NULL ENCR_AES_CBC ENCR_AES_CTR ENCR_AES_CCM_8 ENCR_AES_CCM_12 ENCR_AES_CCM_16"),
        (18, "ENCR_AES_GCM_8 ENCR_AES_GCM_12 ENCR_AES_GCM_16 ENCR_NULL_AUTH_AES_GMAC"),
        (
            23,
            "ENCR_CAMELLIA_CBC ENCR_CAMELLIA_CTR ENCR_CAMELLIA_CCM_8 ENCR_CAMELLIA_CCM_12 ENCR_CAMELLIA_CCM_16 \
            ENCR_CHACHA20_POLY1305",
        ),
    ],
);

pub(super) const PRFS: Registry = registry(
    "IkeTransformPRFType",
    &[(
        0,
        "PRF_NULL PRF_HMAC_MD5 PRF_HMAC_SHA1 PRF_HMAC_TIGER PRF_AES128_XCBC PRF_HMAC_SHA2_256 PRF_HMAC_SHA2_384 \
        PRF_HMAC_SHA2_512 PRF_AES128_CMAC",
    )],
);

pub(super) const INTEGRITY_ALGORITHMS: Registry = registry(
    "IkeTransformAuthType",
    &[(
        0,
        "NONE AUTH_HMAC_MD5_96 AUTH_HMAC_SHA1_96 AUTH_DES_MAC AUTH_KPDK_MD5 AUTH_AES_XCBC_96 AUTH_HMAC_MD5_128 \
        AUTH_HMAC_SHA1_160 AUTH_AES_CMAC_96 AUTH_AES_128_GMAC AUTH_AES_192_GMAC AUTH_AES_256_GMAC \
        AUTH_HMAC_SHA2_256_128 AUTH_HMAC_SHA2_384_192 AUTH_HMAC_SHA2_512_256",
    )],
);

pub(super) const GROUPS: Registry = registry(
    "IkeTransformDHType",
    &[
        (0, "None Modp768 Modp1024"),
        (5, "Modp1536"),
        (
            14,
            "Modp2048 Modp3072 Modp4096 Modp6144 Modp8192 Ecp256 Ecp384 Ecp521 Modp1024s160 Modp2048s224 \
            Modp2048s256 Ecp192 Ecp224 BrainpoolP224r1 BrainpoolP256r1 BrainpoolP384r1 BrainpoolP512r1 Curve25519 \
            Curve448",
        ),
    ],
);

pub(super) const NUMBERINGS: Registry = registry("IkeTransformESNType", &[(0, "NoESN ESN")]);

pub(super) const NOTIFICATIONS: Registry = registry(
    "NotifyType",
    &[
        (1, "UNSUPPORTED_CRITICAL_PAYLOAD"),
        (4, "INVALID_IKE_SPI INVALID_MAJOR_VERSION"),
        (7, "INVALID_SYNTAX"),
        (9, "INVALID_MESSAGE_ID"),
        (11, "INVALID_SPI"),
        (14, "NO_PROPOSAL_CHOSEN"),
        (17, "INVALID_KE_PAYLOAD"),
        (24, "AUTHENTICATION_FAILED"),
        (
            34,
            "SINGLE_PAIR_REQUIRED NO_ADDITIONAL_SAS INTERNAL_ADDRESS_FAILURE FAILED_CP_REQUIRED TS_UNACCEPTABLE \
            INVALID_SELECTORS",
        ),
        (43, "TEMPORARY_FAILURE CHILD_SA_NOT_FOUND"),
        (
            16384,
            "INITIAL_CONTACT SET_WINDOW_SIZE ADDITIONAL_TS_POSSIBLE IPCOMP_SUPPORTED NAT_DETECTION_SOURCE_IP \
            NAT_DETECTION_DESTINATION_IP COOKIE USE_TRANSPORT_MODE HTTP_CERT_LOOKUP_SUPPORTED REKEY_SA \
            ESP_TFC_PADDING_NOT_SUPPORTED NON_FIRST_FRAGMENTS_ALSO",
        ),
        (16404, "MULTIPLE_AUTH_SUPPORTED ANOTHER_AUTH_FOLLOWS REDIRECT_SUPPORTED"),
        (16430, "IKEV2_FRAGMENTATION_SUPPORTED SIGNATURE_HASH_ALGORITHMS"),
    ],
);
