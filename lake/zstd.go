package lake

import (
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/zstd"
)

const windowBytes = 512 << 10

// pageCodec is arrow-go's zstd with a window fit for pages. Its own
// encoders take 16 MB each, and are made anew after every garbage collection.
type pageCodec struct {
	fullCodec
	encoder *zstd.Encoder
}

type fullCodec interface {
	compress.ErrorCodec
	compress.StreamingCodec
}

func (c pageCodec) EncodeLevel(dst, src []byte, _ int) []byte {
	return c.encoder.EncodeAll(src, dst[:0])
}

func init() {
	standard, err := compress.GetCodec(compress.Codecs.Zstd)
	if err != nil {
		panic(err)
	}
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(windowBytes),
		zstd.WithZeroFrames(true), zstd.WithAllLitEntropyCompression(true))
	if err != nil {
		panic(err)
	}
	compress.RegisterCodec(compress.Codecs.Zstd, pageCodec{standard.(fullCodec), encoder})
}
