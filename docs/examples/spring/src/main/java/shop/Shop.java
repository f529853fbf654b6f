package shop;

import hotshelf.Hotshelf;
import java.nio.file.Path;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;

/** java -jar target/shop.jar --hotshelf.dir=DIR: a gate and a checkout, beside the server that owns DIR. */
@SpringBootApplication
public class Shop {
    public static void main(String[] words) {
        SpringApplication.run(Shop.class, words);
    }

    /** All requests share it, and Spring closes it. */
    @Bean
    Hotshelf hotshelf(@Value("${hotshelf.dir}") String directory) {
        return Hotshelf.attach(Path.of(directory));
    }
}
