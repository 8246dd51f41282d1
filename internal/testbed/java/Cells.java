import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.HexFormat;
import java.util.List;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.util.ByteBuffers;

/** Spells values as reader.go's Table describes. */
final class Cells {
  private static final HexFormat HEX = HexFormat.of();

  private Cells() {}

  static String text(Type type, Object value) {
    if (value == null) {
      return null;
    }
    return switch (type.typeId()) {
      case BOOLEAN, INTEGER, LONG, STRING, UUID -> value.toString();
      case FLOAT -> HEX.toHexDigits(Float.floatToIntBits((Float) value));
      case DOUBLE -> HEX.toHexDigits(Double.doubleToLongBits((Double) value));
      case DECIMAL -> ((BigDecimal) value).toPlainString();
      case DATE -> Long.toString(((LocalDate) value).toEpochDay());
      case TIME -> Long.toString(((LocalTime) value).toNanoOfDay() / 1000);
      case TIMESTAMP -> Long.toString(micros(value));
      case BINARY -> HEX.formatHex(ByteBuffers.toByteArray((ByteBuffer) value));
      case LIST -> list(type.asListType().elementType(), (List<?>) value);
      default -> throw new IllegalArgumentException("no canonical text for type " + type);
    };
  }

  /** Undoes text, giving what Iceberg's expressions take. */
  static Object literal(Type type, String text) {
    return switch (type.typeId()) {
      case STRING, UUID -> text;
      case BOOLEAN -> Boolean.valueOf(text);
      case INTEGER, DATE -> Integer.valueOf(text);
      case LONG, TIME, TIMESTAMP -> Long.valueOf(text);
      case FLOAT -> Float.intBitsToFloat(HexFormat.fromHexDigits(text));
      case DOUBLE -> Double.longBitsToDouble(HexFormat.fromHexDigitsToLong(text));
      case DECIMAL -> new BigDecimal(text);
      case BINARY -> ByteBuffer.wrap(HEX.parseHex(text));
      default -> throw new IllegalArgumentException("cannot filter on type " + type);
    };
  }

  private static long micros(Object timestamp) {
    Instant instant =
        timestamp instanceof OffsetDateTime zoned
            ? zoned.toInstant()
            : ((LocalDateTime) timestamp).toInstant(ZoneOffset.UTC);
    return instant.getEpochSecond() * 1_000_000 + instant.getNano() / 1000;
  }

  private static String list(Type elementType, List<?> elements) {
    var array = JsonNodeFactory.instance.arrayNode();
    elements.forEach(element -> array.add(text(elementType, element)));
    return array.toString();
  }
}
