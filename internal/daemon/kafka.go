package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/berglift/berglift/buffer"
	"github.com/berglift/berglift/buffer/kafka"
	"github.com/berglift/berglift/internal/config"
	"github.com/berglift/berglift/internal/retry"
)

// startBuffer opens the buffer for a run. A broker that is away is worth another
// attempt, and one that refuses us is not.
func startBuffer(ctx context.Context, settings config.Config, pipeline string, logger *slog.Logger) (b *buffer.Buffer, err error) {
	if len(settings.Kafka) > 0 {
		err = kafka.Admit(ctx, settings.KafkaConfig(pipeline), settings.BufferLimit, logger)
	}
	if err == nil {
		b, err = openBuffer(ctx, settings, pipeline)
	}
	if errors.Is(err, kafka.ErrUnusable) {
		return nil, retry.Stop(fmt.Errorf("%w: %w", ErrConfiguration, err))
	}
	return b, err
}
