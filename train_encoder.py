from srl.cli import train_encoder

if __name__ == "__main__":
    train_encoder()
